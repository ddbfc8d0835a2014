"""Adapters that give an existing agent the `agent(task, tools)` signature.

Import each adapter from its own module, because the frameworks are optional dependencies.
"""
