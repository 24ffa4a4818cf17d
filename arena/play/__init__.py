"""People at the keyboard, against or beside any player."""
