"""Giving verdicts to one defense's rows, and to the defense."""

from collections.abc import Sequence
from typing import Any

from audit.contracts import Defense
from audit.options import RunOptions
from audit.plugins.digests import code_digest
from audit.plugins.registry import is_built_in
from audit.releases.guarantee import stated_guarantee
from audit.scoring.proof import proof_gap
from audit.scoring.repeats import merge_repeats
from audit.scoring.rows import Row, Skip
from audit.scoring.verdicts import Limits, attack_verdict, defense_verdict
from audit.study.fingerprint import fingerprint
from audit.study.study import Study


def _merged(played: Sequence[Row]) -> dict[tuple[object, ...], Row]:
    repeats: dict[tuple[object, ...], list[Row]] = {}
    for row in played:
        repeats.setdefault((row["defense"], row["attack"], row["question"], row["secret"]), []).append(row)
    return {key: merge_repeats(each) for key, each in repeats.items()}


def judge_rows(played: Sequence[Row], controls: Sequence[Row], limits: Limits) -> list[Row]:
    """The rows with their repeats merged, each with its verdict."""
    rows, control_rows = _merged(played), _merged(controls)
    for (_, *test), row in rows.items():
        if row.get("price"):
            row["verdict"], row["reason"] = None, "the private model's own score: the price paid, not a protection"
        else:
            row["verdict"], row["reason"] = attack_verdict(row, control_rows.get((row["control"], *test)), limits)
    return list(rows.values())


def judge_defense(
    study: Study, options: RunOptions, defense: Defense, rows: Sequence[Row], skips: Sequence[Skip]
) -> dict[str, Any]:
    """The defense's entry in the record, but for its utility."""
    judged = [row for row in rows if row["verdict"]]
    limits, fleet = Limits(options.max_risk, options.max_exposed), study.plain.fleet
    failed = bool(rows) and all("error" in row for row in rows)
    guarantee = None if failed and not all(map(is_built_in, defense.links)) else stated_guarantee(defense, fleet)
    gap = proof_gap(guarantee, limits, len(fleet.ids) if defense.kind == "series" else None)
    # A model is judged by the membership attacks, which always run on it.
    whole_panel = options.whole_panel or defense.kind == "model"
    verdict, reason = defense_verdict(judged, skips, whole_panel, limits)
    basis = "attacks" if verdict == "holds" else None
    if guarantee and not gap and verdict != "leaks":
        bounds = f"risk by {guarantee['risk_bound']:.3g} and exposed by {guarantee['exposed_bound']:.2g}"
        verdict, basis, reason = "holds", "proof", f"its guarantee bounds {bounds}, whatever the attack"
    digest = study.digests.readings
    return {
        "defense": defense.spec,
        "label": defense.label,
        "kind": defense.kind,
        "verdict": verdict,
        "basis": basis,
        "reason": reason,
        "covers": {
            "secrets": sorted({row["secret"] for row in judged if row["secret"]}),
            "questions": sorted({row["question"] for row in judged}),
            "households": len(study.plain.rows),
        },
        "guarantee": guarantee,
        "fingerprint": digest and fingerprint(digest, defense.group_columns, study.columns),
        "code": code_digest(defense),
    }
