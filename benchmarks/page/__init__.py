"""docs/results.md, written from the records in benchmarks/records/: `python -m benchmarks.page --help`."""
