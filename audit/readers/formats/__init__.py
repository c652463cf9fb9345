"""Formats with a structure of their own. Each becomes records, or a grid that is read like any table."""
