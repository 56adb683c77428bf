"""Clustering of proteins into families, and its evaluation."""
