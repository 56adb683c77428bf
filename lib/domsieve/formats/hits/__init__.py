"""The reader of hits between proteins."""
