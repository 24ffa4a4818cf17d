"""Players that improve from their own experience."""
