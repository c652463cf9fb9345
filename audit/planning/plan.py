"""A plan, from options to its record."""

from typing import Any

from audit.planning.budget import DELTA, epsilon_of_each
from audit.planning.candidates import USEFUL_ERROR, Candidate, private_candidates
from audit.planning.command import protect_command
from audit.planning.facts import Facts, facts_from
from audit.planning.options import PlanOptions
from audit.scoring.verdicts import Limits
from audit.signatures import takes

Entry = dict[str, Any]


@takes(PlanOptions)
def plan(*files: Any, **given: Any) -> dict[str, Any]:
    """The releases that hold by proof, each with its expected error and its command. They are alternatives."""
    if files:
        given["data"] = files
    options = PlanOptions(**given)
    epsilon = epsilon_of_each(Limits(options.max_risk, options.max_exposed), options.releases)
    facts = facts_from(options)
    entries = [_entry(each, facts, options) for each in private_candidates(facts, epsilon, options.sizes)]
    return {
        "households": facts.households,
        "days": facts.days,
        "interval_minutes": facts.interval_minutes,
        "releases": options.releases,
        "limits": {"risk": options.max_risk, "exposed": options.max_exposed},
        "epsilon": epsilon,
        "delta": DELTA,
        "candidates": entries,
        "advice": _advice(entries, facts),
    }


def _entry(candidate: Candidate, facts: Facts, options: PlanOptions) -> Entry:
    error = round(candidate.error(), 4)
    return {
        "defense": candidate.text,
        "error": error,
        "command": protect_command(candidate, facts, options),
        "rows": candidate.rows,
        "sums": len(candidate.homes) if candidate.defense.kind == "sums" else None,
        "interval_minutes": candidate.interval_minutes,
        "useful": error <= USEFUL_ERROR,
        "households_needed": None if error <= USEFUL_ERROR else candidate.homes_needed(),
    }


def _advice(entries: list[Entry], facts: Facts) -> str:
    useful = sum(entry["useful"] for entry in entries)
    if useful:
        return f"{useful} of these {len(entries)} should be within {USEFUL_ERROR:.0%} of the truth."
    text = f"A fleet of {facts.households:,} is too small for anything useful: all are over {USEFUL_ERROR:.0%} off."
    reachable = [entry for entry in entries if entry["households_needed"]]
    if not reachable:
        return f"{text} No fleet would do: plan fewer releases."
    easiest = min(reachable, key=lambda entry: entry["households_needed"])
    # The first keeps the data's own interval.
    needs = [f"about {each['households_needed']:,} homes for {each['rows']}" for each in (easiest, reachable[0])]
    return f"{text} It would take {', or '.join(dict.fromkeys(needs))}."
