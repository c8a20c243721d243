"""The `mner` command: a thin file for each subcommand. Each imports its work only when it runs."""
