"""Games, players and replays as single files for a browser or Node."""
