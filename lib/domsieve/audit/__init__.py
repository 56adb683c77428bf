"""The evidence that the flags and their thresholds suit the data."""
