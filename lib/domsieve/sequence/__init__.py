"""Residue encoding and substitution matrices."""
