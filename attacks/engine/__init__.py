"""Fast training: the pool CNN as many networks in one, and the parts that every network here shares."""
