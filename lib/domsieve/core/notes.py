"""The counts and settings that accompany a result."""

type Notes = dict[str, str | int | float]
"""Counts, settings, and what was skipped and why, by item name. They become summary.tsv."""
