"""Baskets: the container, its readers, the Complete Journey data and simulators."""
