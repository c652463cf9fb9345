"""Metrics, their intervals, and the verdicts that follow. Nothing here knows any attack."""
