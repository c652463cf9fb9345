"""Making attacks and defenses from text, classes or instances, with `/` to sweep and `+` to chain."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from audit.contracts import Component, Defense
from audit.contracts.chain import Chain
from audit.errors import AuditError
from audit.plugins import registry
from audit.spec_text import QUOTED, split_spec


def attacks_from(specs: Iterable[Any], effort: str = "standard") -> list[Component]:
    """Attacks for texts, classes or instances, sweeps spread out and repeats dropped."""
    return _components("attack", specs, effort)


def defenses_from(specs: Iterable[Any], effort: str = "standard") -> list[Defense]:
    """Defenses for texts, classes or instances, sweeps spread out and repeats dropped."""
    return _components("defense", specs, effort)


def _components(kind: str, specs: Iterable[Any], effort: str) -> list[Any]:
    made = []
    for spec in specs:
        if isinstance(spec, str):
            made += _parse(kind, spec)
        else:
            made.append(registry.verified(kind, spec)() if isinstance(spec, type) else spec)
            registry.verified(kind, type(made[-1]))
    by_spec: dict[str, Any] = {}
    for each in (each.at_effort(effort) for each in made):
        if type(by_spec.setdefault(each.spec, each)) is not type(each):
            raise AuditError(f"Two different {kind}s are named {each.spec}. Give each class its own name.")
    return list(by_spec.values())


def chained(*specs: Any) -> Defense:
    """One defense after another, each given as text, a class or an instance."""
    links = [defenses_from([spec]) for spec in specs]
    if any(len(sweep) > 1 for sweep in links):
        raise AuditError("A chain that is made with + takes no sweep. Make a chain for each value.")
    return Chain([link for (link,) in links])


def _parse(kind: str, text: str) -> list[Any]:
    links = split_spec(text)
    if not links or (len(links) > 1 and kind != "defense"):
        chains = ", + to chain" if kind == "defense" else ""
        raise AuditError(f"Cannot read the {kind} {text!r}. Write name:key=value,key=value, with / to sweep{chains}.")
    sweeps = []
    for name, typed in links:
        cls = registry.find(kind, name)
        values = [_sweep(cls, key, value) for key, value in typed.items()]
        sweeps.append([cls(**dict(zip(typed, each, strict=True))) for each in itertools.product(*values)])
    return [each[0] if len(each) == 1 else Chain(each) for each in itertools.product(*sweeps)]


def _sweep(cls: type[Component], key: str, text: str) -> list[str]:
    parts = re.findall(rf"{QUOTED}|[^/]+", text)
    declared = next((each for each in cls.params.values() if each.key == key), None)
    free_text = declared is not None and declared.kind not in (int, float, bool) and not declared.choices
    if free_text and not all(re.fullmatch(QUOTED, part) for part in parts):
        return [text]  # it may be a path, so only quoted values are swept
    return [part[1:-1] if re.fullmatch(QUOTED, part) else part.strip() for part in parts] or [text]
