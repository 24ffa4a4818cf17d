"""Ordinary Python, rewritten as the part of it that Numba compiles. Every line keeps its number."""
