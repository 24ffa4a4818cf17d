"""The league file: its keys, loading it, and resolving it against a game into a plan."""
