"""Fitting an attack once, and applying it to homes that it has never seen."""
