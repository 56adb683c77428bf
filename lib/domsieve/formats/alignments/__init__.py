"""Read and write multiple sequence alignments. `reader` detects the format and calls its parser."""
