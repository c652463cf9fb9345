"""The `audit protect` command of a planned release."""

import shlex

from audit.data.files import typed_path
from audit.datasets.option import by_name
from audit.hints import Hints
from audit.planning.candidates import Candidate
from audit.planning.facts import Facts
from audit.planning.options import PlanOptions


def protect_command(candidate: Candidate, facts: Facts, options: PlanOptions) -> str:
    """Words in capitals stand for what the plan was not told."""
    words = ["audit", "protect", *([typed_path(each, "READINGS") for each in options.data] or ["READINGS"])]
    flags: dict[str, object] = {
        "defense": candidate.text,
        "from": facts.first_day or "FIRST_DAY",
        "to": facts.last_day or "LAST_DAY",
        "interval_minutes": facts.interval_minutes,
    }
    carried = [*Hints.params, "max_risk", "max_exposed"]
    flags |= {name: value for name, value in options.given_params().items() if name in carried and value is not None}
    if candidate.defense.group_columns:
        words.append("--name-sums")
        flags["labels"] = typed_path(options.labels, "LABELS")
    for name, value in (flags | {"out": "release.parquet"}).items():
        flag = f"--{name.replace('_', '-')}"
        words += [f"{flag}={value}"] if str(value).startswith("-") else [flag, str(value)]
    return shlex.join(by_name(words))
