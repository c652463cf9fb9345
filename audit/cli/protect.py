import sys
from typing import Any

from audit.cli.guarantees import bounds_in_words, printable, total_in_words
from audit.publishing.options import ProtectOptions as Options
from audit.publishing.refusal import ReleaseRefused


def main(options: Options) -> int:
    from audit.publishing.protect import note_path, protect

    try:
        note = protect(**options.given_params())
    except ReleaseRefused as refusal:
        print(f"audit: {printable(refusal)}", file=sys.stderr)
        return 1
    print(f"Wrote {options.out} and {note_path(options.out)}: {note['households']:,} homes under {note['defense']}.")
    print(f"Guarantee: {_guarantee(note['guarantee'])}")
    if note["total"] and (note["total"]["releases"] > 1 or note["total"]["mu"] != (note["guarantee"] or {}).get("mu")):
        print(total_in_words(note["total"]))
    if outside := note["outside_total"]:
        print(f"No total covers {len(outside)} earlier releases of these homes. The note names them.")
    limits = f"risk {note['max_risk']:g} and exposed {note['max_exposed']:g}"
    assumed = "".join(f", with {each} public" for each in note["public"])
    print(printable(f"Verdict: {note['verdict']}, at the limits of {limits}{assumed}: {note['reason']}."))
    if note["accepted_risk"]:
        print(f"NOT SHOWN TO BE SAFE. The note says that the risk was accepted: {printable(note['accepted_risk'])}")
    print(f"The account has it as {note['id']}.")
    if options.key:
        print(f"CONFIDENTIAL: {options.key} names the homes. Only its owner can read the file.")
    return 0


def _guarantee(guarantee: dict[str, Any] | None) -> str:
    if not guarantee:
        return "none."
    if guarantee["claimed"]:
        return f"none. Epsilon {guarantee['epsilon']} is only claimed: it rests on a plug-in, and proves nothing."
    return (
        f"epsilon {guarantee['epsilon']:g} for one {guarantee['unit']}, delta {guarantee['delta']:g}; "
        f"epsilon {guarantee['household_epsilon']:,.6g} for a whole household. {bounds_in_words(guarantee)}"
    )
