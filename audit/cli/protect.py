from audit.publishing.options import ProtectOptions as Options


def main(options: Options) -> int:
    from audit.publishing.protect import note_path, protect

    note = protect(**options.given_params())
    print(f"Wrote {options.out} and {note_path(options.out)}: {note['households']:,} homes under {note['defense']}.")
    if guarantee := note["guarantee"]:
        print(
            f"Guarantee: epsilon {guarantee['epsilon']:g} for one {guarantee['unit']}, delta {guarantee['delta']:g}; "
            f"epsilon {guarantee['household_epsilon']:,.6g} for a whole household. It adds up over releases."
        )
        if certified := (guarantee["opendp"] or {}).get("epsilon"):
            print(f"OpenDP's own account of its sampler gives epsilon {certified:.4g}.")
    else:
        print("Guarantee: none.")
    print(f"Verdict: {note['verdict']}.")
    if options.key:
        print(f"CONFIDENTIAL: {options.key} names the homes. Only its owner can read the file.")
    return 0
