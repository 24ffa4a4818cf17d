"""Sharing a league among processes. Rank 0 leads and writes; every rank plays and learns."""
