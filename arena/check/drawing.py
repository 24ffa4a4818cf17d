"""Whether a drawing is fit to be handed to others."""

from contextlib import closing

from arena.check.leaks import DRAWING, leaks
from arena.errors import GameError
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.random_play import RandomPlay
from arena.user_code.loading import users_traceback

TICKS = 120


def require_sound_drawing(spec: CompiledSpec) -> None:
    """It raises nothing in random play, and shows no seat what that seat cannot know."""
    with closing(make_simulator(spec, 1, CPU)) as sim:
        play = RandomPlay(sim)
        for _ in range(TICKS):
            play.step()
            try:
                for seat in (None, 0) if spec.draws_seats else (None,):
                    spec.shapes(sim.record(0), seat)
            except Exception as error:  # the drawing is the user's code
                raise GameError(f"the game's drawing failed:\n{users_traceback(error)}") from None
            play.restart_finished()
    for leak in leaks(spec, [], only=DRAWING) if spec.draws_seats else ():
        raise GameError(leak)
