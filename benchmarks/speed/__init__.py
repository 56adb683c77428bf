"""How fast every command is: `make performance` runs this package, which writes docs/performance.md."""
