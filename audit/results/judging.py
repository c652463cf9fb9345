"""Giving verdicts to one defense's rows, and to the defense."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from audit.contracts import Defense
from audit.data.readings import Fleet, Readings, Subset
from audit.options import RunOptions
from audit.plugins.registry import is_built_in
from audit.releases.audited import make_release, release_of
from audit.releases.dominance import MAX_SHARE, dominated_sums, noise_counts
from audit.releases.guarantee import stated_guarantee
from audit.releases.outside import OutsideRelease
from audit.scoring.proof import proof_gap
from audit.scoring.repeats import merge_repeats
from audit.scoring.rows import Row, Skip
from audit.scoring.verdicts import Limits, Ruling, attack_verdict, defense_verdict, inconclusive
from audit.study.fingerprint import fingerprint
from audit.study.study import Study

BY_PROOF = "choose a defense from `audit plan`, which holds by proof"


def _merged(played: Sequence[Row], limits: Limits) -> dict[tuple[object, ...], Row]:
    repeats: dict[tuple[object, ...], list[Row]] = {}
    for row in played:
        repeats.setdefault((row["defense"], row["attack"], row["question"], row["secret"]), []).append(row)
    return {key: merge_repeats(each, limits) for key, each in repeats.items()}


def judge_rows(played: Sequence[Row], controls: Sequence[Row], limits: Limits) -> list[Row]:
    """The rows with their repeats merged, each with its verdict."""
    rows, control_rows = _merged(played, limits), _merged(controls, limits)
    for (_, *test), row in rows.items():
        if row.get("price"):
            row["verdict"], row["reason"] = (
                None,
                "what the private model scores at its own task, which is not judged",
            )
        else:
            row["verdict"], row["reason"] = attack_verdict(row, control_rows.get((row["control"], *test)), limits)
    return list(rows.values())


def is_proved(study: Study, options: RunOptions, defense: Defense) -> bool:
    """Whether the defense's guarantee alone keeps it within the limits."""
    if not is_built_in(defense.links[0]):
        return False
    return _proof_gap(study, options, defense, stated_guarantee(defense, study.plain.fleet)) is None


def _proof_gap(study: Study, options: RunOptions, defense: Defense, guarantee: dict[str, Any] | None) -> str | None:
    return proof_gap(guarantee, options.limits, len(study.plain.fleet.ids) if defense.kind == "series" else None)


def judge_defense(
    study: Study, options: RunOptions, defense: Defense, rows: Sequence[Row], skips: Sequence[Skip]
) -> dict[str, Any]:
    """The defense's entry in the record, but for its utility."""
    judged = [row for row in rows if row["verdict"]]
    broken = bool(rows) and all("error" in row for row in rows) and not all(map(is_built_in, defense.links))
    guarantee = None if broken else stated_guarantee(defense, study.plain.fleet)
    ruling = _ruling(study, options, defense, judged, skips, guarantee)
    is_file, digest = isinstance(defense, OutsideRelease), study.digests.readings
    entry = {
        "defense": defense.spec,
        "label": defense.label,
        "kind": defense.kind,
        **ruling._asdict(),
        "caveats": _caveats(options, defense, ruling),
        "covers": {
            "secrets": sorted({row["secret"] for row in judged if row["secret"]}),
            "questions": sorted({row["question"] for row in judged}),
            "households": len(study.plain.rows),
        },
        "guarantee": guarantee,
        "fingerprint": digest and fingerprint(digest, defense.group_columns, study.columns),
    }
    return entry | {"ruled_out": _ruled_out(judged)} if is_file else entry


def _ruling(
    study: Study,
    options: RunOptions,
    defense: Defense,
    rows: Sequence[Row],
    skips: Sequence[Skip],
    guarantee: dict[str, Any] | None,
) -> Ruling:
    # A model is judged by the membership attacks, which always run on it.
    ruling = defense_verdict(rows, skips, options.whole_panel or defense.kind == "model", options.limits)
    if ruling.verdict == "leaks":
        return ruling
    if isinstance(defense, OutsideRelease):
        return inconclusive(
            "no leak was found, but a tool that cannot be run again is never shown safe", _wrap(options)
        )
    gap = _proof_gap(study, options, defense, guarantee)
    if guarantee and not gap:
        bounds = f"risk by {guarantee['risk_bound']:.3g} and exposed by {guarantee['exposed_bound']:.2g}"
        return Ruling("holds", f"its guarantee bounds {bounds}, whatever the attack", "proof")
    if (
        defense.kind == "sums"
        and rows
        and not any("error" in row for row in rows)
        and (sums := _dominated(study, options, defense))
    ):
        reason = f"one home has over {MAX_SHARE:.0%} of the energy in {sums:,} of the sums, and no noise drowns it"
        return inconclusive(reason, f"sum more homes, leave the largest premises out of the data, or {BY_PROOF}")
    if ruling.verdict == "holds":
        assumed = ", taking who is in which sum as public" if _assumes_membership(options, defense) else ""
        return ruling._replace(reason=ruling.reason + assumed)
    if defense.kind == "model":
        return ruling
    if guarantee and guarantee["risk_bound"] is not None:
        return inconclusive(
            f"{gap}, and the attacks did not decide", "tighten the guarantee to what `audit plan` gives"
        )
    return ruling._replace(reason=f"{ruling.reason}; or {BY_PROOF}", next_step=f"{ruling.next_step}; or {BY_PROOF}")


def _dominated(study: Study, options: RunOptions, defense: Defense) -> int:
    """Of the sums that were attacked. `protect` checks all of those that it releases."""
    case = study.plain
    row_of_home = release_of(study, case, defense).row_of_member
    assert row_of_home is not None
    members = np.flatnonzero(row_of_home >= 0)
    fleet: Fleet = case.readings if len(members) == len(case.rows) else Subset(case.fleet, members)

    def release(draw: int) -> Readings:
        return make_release(study, case, defense, 0, draw).readings

    return len(dominated_sums(fleet, row_of_home[members], release if noise_counts(defense, options.public) else None))


def _assumes_membership(options: RunOptions, defense: Defense) -> bool:
    return defense.kind == "sums" and "membership" in options.public


def _caveats(options: RunOptions, defense: Defense, ruling: Ruling) -> list[str]:
    caveats = []
    if _assumes_membership(options, defense):
        caveats.append("Who is in which sum is assumed to be public, so it was not asked.")
    if ruling.basis == "proof" and defense.group_columns:
        caveats.append(
            "The proof bounds what a home's own readings add. What a whole group shares still shows: "
            "where most homes of a group have a heat pump, its sum says so."
        )
    if isinstance(defense, OutsideRelease) and defense.holdout is not None:
        caveats.append(
            "The holdout is assumed to be like the released homes. If it is not, that alone can show as a leak."
        )
    return caveats


def _wrap(options: RunOptions) -> str:
    missing = " and ".join(f"--{name}" for name in ("key", "holdout") if getattr(options, name) is None)
    more = f"add {missing} to try more attacks; " if missing else ""
    return (
        f"{more}for a verdict, wrap the tool as a plug-in, a subclass of audit.Defense whose apply() calls it, with "
        'kind = "detached" unless each row is a home, and audit that with --defense my_tool.py:MyTool'
    )


def _ruled_out(rows: Sequence[Row]) -> list[str]:
    """What each attack that found no leak has shown, in words."""
    sentences = []
    for row in rows:
        if row["verdict"] == "leaks" or row["guess"] or "error" in row:
            continue
        if risk := row["metrics"].get("risk"):
            about = " ".join(filter(None, (row["question"], row["secret"])))
            sentences.append(f"{row['attack']} ({about}) has a risk of at most {max(risk['high'], 0):.2f}.")
        elif "few" in row:
            sentences.append(f"{row['few']['text'].capitalize()}.")
    return list(dict.fromkeys(sentences))
