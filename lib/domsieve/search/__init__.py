"""Domain and protein searches."""
