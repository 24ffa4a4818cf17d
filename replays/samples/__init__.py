"""Sample replays."""
