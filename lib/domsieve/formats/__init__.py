"""Every reader and writer: the only code that opens a user's file."""
