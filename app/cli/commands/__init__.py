"""One module per command or command group. `tracesieve.cli.main` lists them."""
