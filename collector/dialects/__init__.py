"""Maps the span attributes of each tracing convention and framework to canonical fields.

To add a dialect, create a module that defines a `Dialect` and list it in `registry.py`.
"""
