"""Fold recognition: queries against a library of structures."""
