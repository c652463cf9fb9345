"""One defense on a prepared study: from its release to its verdict."""

from collections.abc import Sequence

from audit.contracts import Defense
from audit.harness.cells import in_planned_order
from audit.harness.execution import Grid
from audit.results.judging import judge_defense, judge_rows
from audit.results.pictures import heatmap
from audit.results.record import Evaluation
from audit.results.utility import Utility
from audit.scoring.rows import Row, Skip
from audit.scoring.verdicts import Limits


def evaluate(defense: Defense, grid: Grid, skips: Sequence[Skip], utility: Utility | None) -> Evaluation:
    """Attack, picture and judge one defense. Without `utility` it is only a control, and gets no entry.

    The work goes secret by secret, so that each release is made once and only one is held.
    """
    study, options = grid.study, grid.options
    worth = utility.of(defense) if utility else None
    played, heatmaps = grid.rows(defense.spec, None), {}
    for secret, case in study.cases.items():
        played += grid.rows(defense.spec, secret)
        if worth and defense.kind in ("series", "sums") and any("error" not in row for row in played):
            heatmaps[secret] = heatmap(study, case, defense, options)

    controls: list[Row] = []
    for control, about in dict.fromkeys((row["control"], row["secret"]) for row in played):
        controls += grid.rows(control, about)
    rows = judge_rows(in_planned_order(played, grid.cells), controls, Limits(options.max_risk, options.max_exposed))
    own_skips = [skip for skip in skips if skip.defense == defense.spec]
    entry = worth and judge_defense(study, options, defense, rows, own_skips) | worth
    return Evaluation(defense, rows, entry, heatmaps)
