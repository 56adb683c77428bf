"""Conservation: scores for the columns of an alignment, and the motifs that they point to."""
