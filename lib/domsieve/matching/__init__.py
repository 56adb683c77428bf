"""Matching identifiers and names between inputs."""
