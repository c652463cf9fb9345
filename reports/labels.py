"""Short names for attacks and defenses, whose specs spell out every parameter, and the sweeps among them."""

import re
from collections import Counter
from collections.abc import Iterable
from contextlib import suppress

from audit.spec_text import Link, join_spec, split_spec
from reports.record import Record, candidates, grouped


def _links(spec: str) -> list[Link]:
    """A record may hold any text, and what is no spec stands for itself."""
    with suppress(ValueError):
        return split_spec(spec) or [(spec, {})]
    return [(spec, {})]


def _shortened(specs: Iterable[str], nested: bool = False) -> dict[str, str]:
    """Each attack with only the parameters that tell it from its namesakes, as in `lira on cnn`."""
    parsed = {spec: _links(spec)[0] for spec in specs}
    targets = {spec: values.pop("target").strip('"') for spec, (_, values) in parsed.items() if "target" in values}
    short_targets = _shortened(targets.values(), nested=True) if not nested else {}
    uses = Counter(name for name, _ in parsed.values())
    settings = Counter((name, *pair) for name, values in parsed.values() for pair in values.items())
    labels = {}
    for spec, (name, values) in parsed.items():
        telling = {key: each for key, each in values.items() if settings[name, key, each] < uses[name]}
        labels[spec] = join_spec([(name, telling)]) + (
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


def numbers(record: Record) -> dict[str, int]:
    """The one number that each defense has throughout the page. A control has none, so that nobody can sign for it."""
    return {entry["defense"]: number for number, entry in enumerate(candidates(record), 1)}


def sweeps(specs: Iterable[str]) -> list[tuple[str, dict[str, str]]]:
    """Defenses that differ in one number alone: what is swept, and each spec's value, in rising order."""
    members = []
    for spec in specs:
        links = _links(spec)
        for at, (name, values) in enumerate(links):
            for key, value in values.items():
                if re.fullmatch(r"-?\d+(\.\d+)?(e[+-]?\d+)?", value):
                    rest = join_spec([*links[:at], (name, values | {key: "…"}), *links[at + 1 :]])
                    members.append((rest, float(value), f"{name}: {key}", spec, value))
    families = [sorted(family) for family in grouped(members, lambda member: member[0]).values() if len(family) > 1]
    return [(family[0][2], {spec: value for *_, spec, value in family}) for family in families]
