"""The record in plain words, for the page and the terminal alike."""
