"""Attacks that ask whether a home is in a sum, a release or a model's training set."""
