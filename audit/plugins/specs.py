"""The text form of attacks and defenses: `name:key=value,key=value`, `/` to sweep and `+` to chain."""

import itertools
import re
from collections.abc import Iterable
from typing import Any

from audit.contracts import Component, Defense
from audit.contracts.chain import Chain
from audit.errors import AuditError
from audit.plugins import registry

_QUOTED = r"""(?:"[^"]*"|'[^']*')"""
_NAME = re.compile(r"\s*((?![\w-]+\s*\+)[^=]+?\.py:\w+|[\w.-]+)\s*")
# A value ends at the next `,key=`, or at a `+` that starts a name; so `1e+3` stays whole.
_PAIR = re.compile(
    rf"""[:,]\s*([\w-]+)\s*=\s*((?:{_QUOTED}|[^"'])+?)\s*"""
    r"(?=$|,\s*[\w-]+\s*=|\+\s*(?:[A-Za-z][\w-]*\s*(?:$|[:+])|[^+,=]+\.py:))"
)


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


def _parse(kind: str, text: str) -> list[Any]:
    sweeps, at = [], 0
    while name := _NAME.match(text, at):
        cls, at, values = registry.find(kind, name[1]), name.end(), {}
        while pair := _PAIR.match(text, at):
            if pair[1] in values:
                raise AuditError(f"{text!r} sets {pair[1]} twice. To sweep it, write {pair[1]}=A/B.")
            values[pair[1]], at = _sweep(cls, pair[1], pair[2]), pair.end()
        sweeps.append([cls(**dict(zip(values, each, strict=True))) for each in itertools.product(*values.values())])
        if at == len(text):
            return [links[0] if len(links) == 1 else Chain(links) for links in itertools.product(*sweeps)]
        if text[at] != "+" or kind != "defense":
            break
        at += 1
    chains = ", + to chain" if kind == "defense" else ""
    raise AuditError(f"Cannot read the {kind} {text!r}. Write name:key=value,key=value, with / to sweep{chains}.")


def _sweep(cls: type[Component], key: str, text: str) -> list[str]:
    parts = re.findall(rf"{_QUOTED}|[^/]+", text)
    declared = next((each for each in cls.params.values() if each.key == key), None)
    free_text = declared is not None and declared.kind not in (int, float, bool) and not declared.choices
    if free_text and not all(re.fullmatch(_QUOTED, part) for part in parts):
        return [text]  # it may be a path, so only quoted values are swept
    return [part[1:-1] if re.fullmatch(_QUOTED, part) else part.strip() for part in parts] or [text]
