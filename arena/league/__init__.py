"""The league: its file, who meets whom, and the training loop."""
