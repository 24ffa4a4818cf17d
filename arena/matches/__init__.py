"""Seating players in a simulator, and what comes of it: results and replays."""
