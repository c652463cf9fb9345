"""The ways in which an attack meets a release. Each game is a module with two functions:

    plan(study, options, attacks, defenses) -> Iterator[Cell | Skip]   for the attacks that are its own
    play(study, options, cells, progress) -> list[Row]                 for cells that were batched together

A game keeps the map from released rows to homes, and returns nothing about any single home.
"""

from typing import Any

from audit.contracts import Defense
from audit.releases.outside import OutsideRelease

GAMES = ("secret", "identify", "group_member", "presence", "giveaways", "model_member")
_RELEASES = {
    "series": "a series for each home",
    "sums": "sums",
    "detached": "rows that belong to no home",
    "model": "a model",
}


def wrong_kind(attack: Any, defense: Defense) -> str | None:
    """Why the attack has no meaning for this kind of release, if it has none."""
    if defense.kind in attack.kinds:
        return None
    if isinstance(defense, OutsideRelease) and defense.kind == "detached" and "series" in attack.kinds:
        return "it needs --key"
    taken = " or ".join(_RELEASES[kind] for kind in attack.kinds)
    return f"it takes {taken}, and this defense releases {_RELEASES[defense.kind]}"
