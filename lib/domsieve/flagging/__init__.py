"""Isolated hits, confidence and trusted domains."""
