"""Showing a results record. This package takes plain data and imports no other of ours."""
