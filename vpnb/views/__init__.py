"""Traversals, curves and the explorer."""
