"""Applying a defense to a fleet. Auditing and publishing both go through here."""
