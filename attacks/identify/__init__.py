"""Attacks that ask which pseudonymous series is a given home."""
