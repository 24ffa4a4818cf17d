"""The window that plays replays."""
