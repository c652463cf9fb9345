"""Where work runs, and how its progress shows: threads, a GPU or a cluster."""
