"""Tree ensembles on hand-made features, for any yes/no fact about a home."""
