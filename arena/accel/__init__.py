"""Faster ways to compute what the torch code says: the CPU kernels and CUDA graphs."""
