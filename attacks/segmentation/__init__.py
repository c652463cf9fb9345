"""What the attacks of the PUMPNET paper share: their grid, their training loop, and the U-shaped network."""
