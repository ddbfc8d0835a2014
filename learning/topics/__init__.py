"""Clusters the opening requests of each service into topics, and assigns runs to them."""
