"""The central types. They know no file format and no method."""
