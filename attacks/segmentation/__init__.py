"""What the attacks of the PUMPNET paper share: their grid, their crops and their training."""
