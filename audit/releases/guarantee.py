"""A defense's guarantee as the outputs state it: with its bounds if built-in code gives it, or else as claimed."""

from itertools import takewhile
from typing import Any

from audit.contracts import Defense
from audit.contracts.chain import Chain
from audit.data.readings import Fleet
from audit.plugins.registry import is_built_in
from audit.scoring.proof import gaussian_bounds, pure_bounds


def stated_guarantee(defense: Defense, fleet: Fleet) -> dict[str, Any] | None:
    """`defense.guarantee` with `claimed`, `risk_bound` and `exposed_bound`. The bounds are for a whole household."""
    guarantee = defense.guarantee(fleet)
    if not guarantee:
        return None
    claimed = not _rests_on_built_in_code(defense, fleet)
    bounds: dict[str, Any] = {"risk_bound": None, "exposed_bound": None}
    if not claimed and defense.kind != "model":
        pure = guarantee["mechanism"] == "laplace"
        bounds = pure_bounds(guarantee["household_epsilon"]) if pure else gaussian_bounds(guarantee["mu"])
    return guarantee | {"claimed": claimed} | bounds


def _rests_on_built_in_code(defense: Defense, fleet: Fleet) -> bool:
    """A plug-in after the private step sees only what that step released, so it cannot weaken the guarantee."""
    if type(defense) is not Chain:
        return is_built_in(defense)
    trusted = Chain(list(takewhile(is_built_in, defense.links)))
    # A later link may rearrange the steps before it.
    first_steps = [(type(step), step.spec) for step in defense.steps[: len(trusted.steps)]]
    in_place = first_steps == [(type(step), step.spec) for step in trusted.steps]
    return in_place and trusted.guarantee(fleet) is not None
