"""Ranks: starting the processes that share a league, and what they exchange."""
