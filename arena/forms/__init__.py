"""The forms that a PLAYER can take, with a class for each. `table.py` lists them, and parses the text."""
