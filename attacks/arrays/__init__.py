"""Arithmetic on arrays that several attacks share."""
