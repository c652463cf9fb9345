"""Labels and runs: small tables about the homes of a fleet, read with the same care as its readings."""
