"""`audit protect`: the audited mechanism, with real randomness, written out for others."""
