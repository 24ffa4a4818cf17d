"""The CPU's hottest loops, compiled, over plain arrays. Each has an equal in torch, which a GPU runs."""
