"""One function for each subcommand. Its docstring is its help, and it returns the exit status."""
