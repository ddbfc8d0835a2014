"""Use cases shared by the API, the pages and the CLI. This package does not depend on FastAPI or Typer."""
