"""Fast training of the pool CNN: many networks as one, with a first block that never builds its activation."""
