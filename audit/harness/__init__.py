"""The audit itself: `planning` lays out the grid, `games` play it, `evaluate` judges a defense, `run` loops."""
