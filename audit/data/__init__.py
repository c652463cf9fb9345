"""The types that everything shares, their seeds, and writing them to files."""
