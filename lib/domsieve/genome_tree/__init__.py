"""The genome tree from family content."""
