"""Everything that picks actions: policies, bots, functions and programs."""
