"""One module for each subcommand of `portico`, with a typer function named `command`."""
