"""The run folder: what a league stores, and reading it back."""
