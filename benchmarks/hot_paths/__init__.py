"""The hot paths under pytest-benchmark, each beside its baseline: `make hot-paths`."""
