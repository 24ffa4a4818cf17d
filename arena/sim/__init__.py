"""Many matches of one game, stepped together."""
