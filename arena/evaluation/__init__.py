"""Judging players that a user names: matches, tournaments, cross-play and the diagnosis of a ladder."""
