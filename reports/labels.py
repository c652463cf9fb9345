"""Short names for attacks and defenses, whose specs spell out every parameter, and the sweeps among them."""

import re
from collections import Counter
from collections.abc import Iterable

from reports.record import Record, grouped

_PART = r"""(?:"[^"]*"|(?<=\de)\+(?=\d)|[^{}])+"""  # neither a quoted value nor 1e+16 is split
Links = list[tuple[str, dict[str, str]]]


def _links(spec: str) -> Links:
    """The name and parameters of each step of a chain."""
    links = []
    for link in re.findall(_PART.format("+"), spec):
        name, _, pairs = link.partition(":")
        links.append((name, dict(pair.partition("=")[::2] for pair in re.findall(_PART.format(","), pairs))))
    return links


def _spelt(links: Links) -> str:
    return "+".join(f"{name}:{','.join(map('='.join, values.items()))}" if values else name for name, values in links)


def _shortened(specs: Iterable[str], nested: bool = False) -> dict[str, str]:
    """Each attack with only the parameters that tell it from its namesakes, as in `lira on cnn`."""
    parsed = {spec: (_links(spec) or [(spec, {})])[0] for spec in specs}
    targets = {spec: values.pop("target").strip('"') for spec, (_, values) in parsed.items() if "target" in values}
    short_targets = _shortened(targets.values(), nested=True) if not nested else {}
    uses = Counter(name for name, _ in parsed.values())
    settings = Counter((name, *pair) for name, values in parsed.values() for pair in values.items())
    labels = {}
    for spec, (name, values) in parsed.items():
        telling = {key: each for key, each in values.items() if settings[name, key, each] < uses[name]}
        labels[spec] = _spelt([(name, telling)]) + (
            f" on {short_targets[targets[spec]]}" if spec in targets and not nested else ""
        )
    return labels


class Labels:
    """The short name of each attack and defense in some records."""

    def __init__(self, *records: Record) -> None:
        rows = [row for record in records for row in record["results"] + record["skipped"]]
        entries = [entry for record in records for entry in record["defenses"]]
        self.attacks = _shortened(row["attack"] for row in rows)
        self.defenses = {each["defense"]: each.get("label", each["defense"]) for each in rows + entries}


def sweeps(specs: Iterable[str]) -> list[tuple[str, dict[str, str]]]:
    """Defenses that differ in one number alone: what is swept, and each spec's value, in rising order."""
    members = []
    for spec in specs:
        links = _links(spec)
        for at, (name, values) in enumerate(links):
            for key, value in values.items():
                if re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", value):
                    rest = _spelt([*links[:at], (name, values | {key: "…"}), *links[at + 1 :]])
                    members.append((rest, float(value), f"{name}: {key}", spec, value))
    families = [sorted(family) for family in grouped(members, lambda member: member[0]).values() if len(family) > 1]
    return [(family[0][2], {spec: value for *_, spec, value in family}) for family in families]
