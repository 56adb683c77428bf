"""Protein structures: residue states from coordinates, their prediction from sequence, and superposition."""
