"""Domain assignments, one module for each program that writes them."""
