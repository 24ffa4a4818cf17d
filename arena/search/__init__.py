"""Tree search over compiled rules, and the player that uses it."""
