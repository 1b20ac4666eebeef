"""Markov chain choice within and across categories: records, estimation and assortments."""
