"""Mistakes that the user can mend."""

from collections.abc import Iterable
from difflib import get_close_matches

OLDEST_FORMAT = 3
MOST_LISTED = 60


class InputError(ValueError):
    """Bad input. The message names the cause and the mend; the command line exits 2 with it."""


class GameError(InputError):
    """The game itself went wrong, or broke the rules of its own API."""

    @classmethod
    def at(cls, game: str, what: str, tick: int, seed: int, detail: str = "") -> "GameError":
        return cls(f"{game}: {what} at step {tick} of the match with seed {seed}.\n{detail}".rstrip())


class RulesFailed(GameError):
    """Compiled rules raised an exception, such as for a bad index, and left their matches half played."""


class PlayerFailed(InputError):
    """A user's player raised an exception, took too long, or gave no action."""


class Damaged(InputError):
    """A stored file is not as it was written."""


class WriteFailed(InputError):
    """The disk is full or faulty."""


class InternalError(RuntimeError):
    """A fault in Arena itself, which no other input would mend."""

    def __str__(self) -> str:
        return f"this is a fault in Arena, and not in your input: {super().__str__()}"


class Terminated(SystemExit):
    """SIGTERM ends the command. Any other exit from inside a user's code is that code's fault."""


class OutOfTime(Exception):
    """Play met its deadline. None of it counts, since that would favour short matches."""


class ResultWarning(UserWarning):
    """Something to know before trusting a result, such as that a player forfeited."""


def described(error: Exception) -> str:
    if isinstance(error, OSError) and error.filename:
        return f"{error.filename}: {error.strerror}."
    return str(error)


def summary(error: Exception) -> str:
    return f"{type(error).__name__}: {' '.join(str(error).split())[:200]}"


def unknown(kind: str, name: object, known: Iterable[str]) -> InputError:
    """The error for a name that is not among the known ones, with the nearest that is."""
    choices = list(known)
    nearest = get_close_matches(str(name).lower(), choices, n=1, cutoff=0.5)
    hint = f" Did you mean '{nearest[0]}'?" if nearest else ""
    listed = f"Choose from: {', '.join(choices)}." if choices else "There are none to choose from."
    if len(choices) > MOST_LISTED and nearest:
        return InputError(f"unknown {kind} '{name}'.{hint}")
    return InputError(f"unknown {kind} '{name}'.{hint} {listed}")


def require_format(found: object, newest: int, what: object) -> None:
    """Refuse a stored file whose format version this release cannot read."""
    if not isinstance(found, int) or found < 1:
        raise Damaged(f"{what} is damaged, or is not Arena's: it carries no format version.")
    if found < OLDEST_FORMAT:
        raise InputError(f"{what} has format {found}, which no release of Arena wrote or reads.")
    if found > newest:
        raise InputError(
            f"{what} has format {found}, newer than this Arena reads (up to {newest}). Upgrade Arena."
        )
