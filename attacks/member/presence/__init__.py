"""Telling which homes a release was made from, with no map from its rows to homes."""
