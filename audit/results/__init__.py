"""From scored rows to verdicts, and the record that holds them."""
