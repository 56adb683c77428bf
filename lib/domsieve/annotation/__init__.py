"""From proteomes to trusted domains, and the tables that describe them."""
