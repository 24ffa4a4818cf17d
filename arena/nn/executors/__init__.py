"""Ways to run a network. `choice.py` picks one for a policy, and nothing else asks which it is."""
