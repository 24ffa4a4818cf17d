"""Users' own code: naming it, importing it, and keeping it to its time."""
