import json
from datetime import date, timedelta
from typing import Any

from audit.cli.guarantees import printable, total_in_words
from audit.parameters import param
from audit.publishing.options import AccountOptions


class Options(AccountOptions):
    json: bool = param(False, "Print the account as JSON.")


def main(options: Options) -> int:
    from audit.publishing.account import account

    found = account(groups=options.groups, forget=options.forget)
    if options.json:
        print(json.dumps(found, indent=1))
        return 0
    if options.forget:
        print(f"Forgot {options.forget}. Delete its files: if they ever leave the house, the account is wrong.")
    print(f"Releases: {len(found['releases'])}, of {found['households']:,} homes, in {found['file']}.")
    for release in found["releases"]:
        print(*map(printable, _lines(release)), sep="\n    ")
    if found["total"]:
        print(total_in_words(found["total"]))
    if found["outside_total"]:
        print(f"No total covers these, which have no guarantee or are models: {', '.join(found['outside_total'])}.")
    return 0


def _lines(release: dict[str, Any]) -> list[str]:
    last_day = date.fromisoformat(release["first_day"]) + timedelta(release["days"] - 1)
    what = f"{release['first_day']} to {last_day}, {release['households']:,} homes, {release['kind']}"
    if release["defense"] is None:
        return [f"{release['id']}  {what}", "made by an earlier version, which kept only the groups"]
    terms = [_guarantee(release["guarantee"])]
    if release["verdict"]:
        terms.append(f"holds by {release['basis']}" if release["basis"] else release["verdict"])
    if release["accepted_risk"]:
        terms.append(f"risk accepted: {release['accepted_risk']}")
    return [f"{release['id']}  {what}: {release['defense']}", "; ".join(terms), f"{release['made']}, {release['file']}"]


def _guarantee(guarantee: dict[str, Any] | None) -> str:
    if not guarantee:
        return "no guarantee"
    bound = "" if guarantee["risk_bound"] is None else f", risk at most {guarantee['risk_bound']:.3g}"
    return f"epsilon {guarantee['epsilon']:,.4g}, delta {guarantee['delta']:g}{bound}"
