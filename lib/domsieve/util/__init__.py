"""Generic code that depends on no other package of the library."""
