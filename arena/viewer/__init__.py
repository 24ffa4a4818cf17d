"""The windows that show replays and let a person play, and their exports."""
