"""From records to a fleet: `series`, `overlaps` and `netting` work on each of the `blocks`, in the fleet's `shape`."""
