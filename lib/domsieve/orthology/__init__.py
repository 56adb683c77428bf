"""Orthologues and paralogues, from gene trees or from reciprocal best hits."""
