"""How a game says that engines of the Go Text Protocol can play it."""

from dataclasses import dataclass


@dataclass(frozen=True)
class GTP:
    """For two seats that take turns on a square board, as in Go and Hex. The first seat is black.

    Moves are the seats' `action_names`, in any case. With no `komi`, engines are told none.
    """

    size: int
    komi: float | None = None
