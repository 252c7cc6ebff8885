"""The `bayesreg` command: arguments in, exit code out."""
