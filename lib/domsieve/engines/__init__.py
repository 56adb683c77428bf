"""Thin drivers of other programs."""
