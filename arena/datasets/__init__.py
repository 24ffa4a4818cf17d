"""Recorded decisions, as NumPy's .npz files: written and read a part at a time."""
