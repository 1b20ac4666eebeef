"""Runs the notebooks and lays out their results. It holds no analysis."""
