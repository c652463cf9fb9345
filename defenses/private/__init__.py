"""Defenses that look at the whole fleet, and only through noisy sums in one account."""
