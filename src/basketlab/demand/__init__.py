"""Demand on a network: its equations, how well they fit, and the assortment that they favour."""
