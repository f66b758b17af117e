"""Formats that list timed words or phrases."""
