"""Everything that picks actions in a simulator: frozen policies, bots, functions and programs."""
