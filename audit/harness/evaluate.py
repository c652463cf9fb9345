"""One defense on a prepared study: from its release to its verdict."""

from collections.abc import Sequence
from typing import Any

from audit.contracts import Defense
from audit.harness.cells import in_planned_order
from audit.harness.execution import Grid
from audit.releases.outside import OutsideRelease
from audit.results.judging import judge_defense, judge_rows
from audit.results.pictures import heatmap
from audit.results.record import Evaluation
from audit.scoring.rows import Row, Skip


def evaluate(defense: Defense, grid: Grid, skips: Sequence[Skip], worth: dict[str, Any] | None) -> Evaluation:
    """Attack, picture and judge one defense. `worth` is the rest of its entry; a mere control has none.

    The work goes secret by secret, so that each release is made once and only one is held.
    """
    study, options = grid.study, grid.options
    pictured = worth and defense.kind != "model" and not isinstance(defense, OutsideRelease)
    played, heatmaps = grid.rows(defense.spec, None), {}
    for secret, case in study.cases.items():
        played += grid.rows(defense.spec, secret)
        if pictured and any("error" not in row for row in played):
            heatmaps[secret] = heatmap(study, case, defense, options)

    controls: list[Row] = []
    for control, about in dict.fromkeys((row["control"], row["secret"]) for row in played):
        controls += grid.rows(control, about)
    rows = judge_rows(in_planned_order(played, grid.cells), controls, options.limits)
    own_skips = [skip for skip in skips if skip.defense == defense.spec]
    entry = worth and judge_defense(study, options, defense, rows, own_skips) | worth
    return Evaluation(defense, rows, entry, heatmaps)
