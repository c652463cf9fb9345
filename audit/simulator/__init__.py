"""Simulated homes, and simulated appliances planted into real ones."""
