"""`arena.make_vec`."""

from contextlib import ExitStack
from typing import Any

import torch
from gymnasium.vector import AutoresetMode

from arena.api.arguments import Player, listed, require_named, whole_number
from arena.config.load import open_named_game
from arena.errors import InputError, unknown
from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.schema import plain
from arena.sim.devices import choose_devices
from arena.user_code.references import references
from arena.vector.all_seats import AllSeats
from arena.vector.fused import all_seats
from arena.vector.matches import MOST_ENVS
from arena.vector.one_seat import OneSeat, seats_taken

MODES = {mode.value: mode for mode in (AutoresetMode.SAME_STEP, AutoresetMode.NEXT_STEP)}


def make_vec(
    game: Any,
    num_envs: int = 1,
    *,
    device: str | torch.device = "cpu",
    view: str | None = None,
    opponent: Player = None,
    seat: str | None = None,
    autoreset_mode: AutoresetMode | str = AutoresetMode.SAME_STEP,
    code: Any = None,
    **options: Any,
) -> AllSeats | OneSeat:
    """Many matches at once: every seat as torch tensors or, with an `opponent`, one seat as Gymnasium's.

    Other keywords are the game's options.
    """
    num_envs = whole_number("num_envs", num_envs, 1, MOST_ENVS)
    if (mode := MODES.get(str(getattr(autoreset_mode, "value", autoreset_mode)))) is None:
        raise unknown("autoreset_mode", autoreset_mode, MODES)
    if opponent is None and (seat is not None or mode is not AutoresetMode.SAME_STEP):
        raise InputError("seat and autoreset_mode are for one seat. Name an opponent for the others.")
    with references(game, listed(opponent), listed(code)) as (game, named, code), ExitStack() as on_failure:
        named = [require_named("player", text) for text in named]
        spec = open_named_game(require_named("game", game), plain(options), named)
        on_failure.callback(spec.close)
        devices = choose_devices(torch.device(device).type if device != "auto" else "auto", spec, ["random"])
        if devices.simulation != devices.learning and device != "auto":
            raise InputError(f'{spec.id} cannot be simulated on that GPU: {devices.why}. Use device="cpu".')
        envs: AllSeats | OneSeat
        if opponent is None:
            envs = all_seats(spec, num_envs, devices.simulation, view)
        else:
            seats, generator = seats_taken(spec, seat), torch.Generator(devices.simulation)
            generator.seed()
            roles = {each.role for number, each in enumerate(spec.seats) if seats != [number]}
            players = {
                role: resolve_player(named[0], spec, role, PlayOptions(generator, code=code))
                for role in spec.roles
                if role in roles
            }
            envs = OneSeat(spec, num_envs, devices.simulation, view, seats, players, generator, mode)
        on_failure.pop_all()
    return envs
