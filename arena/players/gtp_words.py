"""A game's seats and actions in the words of the Go Text Protocol."""

from gymnasium.spaces import Discrete

from arena.errors import InputError
from arena.game import GTP
from arena.sim.information import has_secrets
from arena.sim.spec import GameSpec

COLOURS = ("black", "white")
PASS, RESIGN = "pass", "resign"
SYNONYMS = {"swap": "swap-pieces", "swap-pieces": "swap"}  # Hex engines differ


class Words:
    """Making one checks that the game suits the protocol."""

    def __init__(self, spec: GameSpec) -> None:
        if not isinstance(spec.protocol, GTP):
            raise InputError(f"{spec.id} does not speak GTP. Give its Rules protocol=GTP(size=...).")
        if len(spec.seats) != len(COLOURS):
            raise InputError(f"GTP is for two seats, and {spec.id} has {len(spec.seats)}.")
        if spec.hides_information or has_secrets(spec):
            raise InputError(f"GTP tells an engine every move, and {spec.id} hides information.")
        self.protocol = spec.protocol
        self._names = [list(seat.action_names) for seat in spec.seats]
        self._actions = [{name.lower(): action for action, name in enumerate(each)} for each in self._names]
        for seat, actions in zip(spec.seats, self._actions, strict=True):
            if not (
                isinstance(seat.actions, Discrete)
                and len(seat.action_names) == len(actions) == seat.actions.n
                and all(name.split() == [name] and name != RESIGN for name in actions)
            ):
                raise InputError(
                    f"for GTP, seat '{seat.name}' of {spec.id} needs action_names: a different word for "
                    f"each action, such as 'a1' or '{PASS}', and never '{RESIGN}'."
                )

    def name(self, seat: int, action: int) -> str:
        return self._names[seat][action]

    def action(self, seat: int, word: str) -> int | None:
        """None if the game has no such move."""
        actions, word = self._actions[seat], word.lower()
        return actions.get(word, actions.get(SYNONYMS.get(word, word)))
