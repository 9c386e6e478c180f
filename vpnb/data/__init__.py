"""Data sets: one module to find, read or render each."""
