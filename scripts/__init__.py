"""Development helpers. They are no part of the package or of the Tool Shed archive."""
