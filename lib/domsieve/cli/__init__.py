"""The command line, one module a command. Heavy imports wait until the options are parsed."""
