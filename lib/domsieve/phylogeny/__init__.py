"""Methods on trees, whatever their leaves are."""
