"""Linkers between domains: predict them, judge the prediction, and cut proteins into domains."""
