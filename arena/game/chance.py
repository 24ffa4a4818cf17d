"""Random numbers that are the same on every device, and in plain Python.

Draw n of a match is a hash of its seed and n. Every product stays below 2**63, so nothing overflows.
"""

from arena.game.rules import Match

LOW_32 = 0xFFFFFFFF


def scramble(word: int) -> int:
    word = ((word ^ (word >> 16)) * 0x21F0AAAD) & LOW_32
    word = ((word ^ (word >> 15)) * 0x735A2D97) & LOW_32
    return word ^ (word >> 15)


def random_below(match: Match, bound: int) -> int:
    """A uniform integer from 0 to `bound` − 1, for a bound below 2**31."""
    match.draws += 1
    word = scramble(match.seed & LOW_32)
    word = scramble(word ^ ((match.seed >> 32) & LOW_32))
    word = scramble(word ^ (match.draws >> 32))
    word = scramble(word ^ scramble(match.draws & LOW_32))
    return (word * bound) >> 32
