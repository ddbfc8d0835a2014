"""Data only: one YAML file per language, which `core.languages` loads, and the trained models in `models/`."""
