"""Speed and accuracy benchmarks, and the plain baselines that they are timed against."""
