"""A network's state, kept in the simulator's notes: it belongs to the seat, whoever sits there next."""

from torch import Tensor

from arena.nn.network import SEAT, Network, State
from arena.sim.simulator import Simulator


class RecurrentState:
    """A seat has one player at a time, so networks with the same `purpose` and shapes share their notes."""

    def __init__(self, network: Network, purpose: str = "policy") -> None:
        self._network = network
        specs = network.state_specs.items()
        self._keys = {name: f"{purpose} {name} {list(shape)} {dtype}" for name, (shape, dtype) in specs}

    def read(self, sim: Simulator, rows: Tensor) -> State:
        seats = {SEAT: sim.places.take(rows)} if self._network.tells_seats_apart else {}
        return {name: note[rows.to(note.device)] for name, note in self._notes(sim).items()} | seats

    def write(self, sim: Simulator, rows: Tensor, wanted: Tensor, state: State) -> None:
        for name, note in self._notes(sim).items():
            indices, moved = rows.to(note.device), wanted.to(note.device).view(-1, *[1] * (note.dim() - 1))
            note[indices] = state[name].where(moved, note[indices])

    def _notes(self, sim: Simulator) -> dict[str, Tensor]:
        for name, key in self._keys.items():
            if key not in sim.notes:
                sim.notes[key] = self._network.blank_state(sim.acting.numel())[name]
            # A checkpoint's are on the CPU.
            sim.notes[key] = sim.notes[key].to(self._network.device)
        return {name: sim.notes[key] for name, key in self._keys.items()}
