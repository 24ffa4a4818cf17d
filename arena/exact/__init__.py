"""Exact exploitability: walking the whole tree of a small game, chance included."""
