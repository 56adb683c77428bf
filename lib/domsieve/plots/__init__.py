"""Figures of results, one a function."""
