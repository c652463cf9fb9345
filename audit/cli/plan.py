import json
from typing import Any

from audit.parameters import param
from audit.planning.options import PlanOptions


class Options(PlanOptions):
    json: bool = param(False, "Print the plan as JSON.")


def main(options: Options) -> int:
    from audit.planning.plan import plan

    found = plan(**{name: value for name, value in options.given_params().items() if name != "json"})
    if options.json:
        print(json.dumps(found, indent=2))
        return 0
    for line in _lines(found):
        print("".join(char if char.isprintable() else "?" for char in line))
    return 0


def _lines(plan: dict[str, Any]) -> list[str]:
    releases, limits = plan["releases"], plan["limits"]
    lines = [
        f"{plan['households']:,} homes, {plan['days']:,} days, a reading every {plan['interval_minutes']} minutes.",
        f"At epsilon {plan['epsilon']}, "
        + ("one release holds" if releases == 1 else f"{releases:,} releases hold together")
        + f" by proof: risk stays within {limits['risk']:g}, and exposed within {limits['exposed']:g}.",
    ]
    for each in plan["candidates"]:
        rows = each["rows"][0].upper() + each["rows"][1:]
        subject = "" if each["sums"] else "their mean load curve "
        lines += ["", f"{rows}: {subject}about {each['error']:.1%} off{_needed(each)}.", f"  {each['command']}"]
    choice = "Choose one: it spends the whole budget of these homes."
    if releases > 1:
        choice = "Each command is one of the releases. For the next, change --from, --to and --out."
    return [*lines, "", plan["advice"], choice, "The errors are forecasts for usual homes. Yours may be half or twice."]


def _needed(candidate: dict[str, Any]) -> str:
    homes, sums = candidate["households_needed"], candidate["sums"] or 1
    if not homes:
        return ""
    return f"; useful from about {homes // sums:,} homes" + (" in each" if sums > 1 else "")
