"""Evaluate search methods against a gold standard."""
