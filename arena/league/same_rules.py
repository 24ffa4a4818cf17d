"""Refusing to resume a run on a game that has changed, which would put two games' results on one ladder."""

from contextlib import closing
from pathlib import Path

from arena.errors import InputError
from arena.matches.reenactment import Reenactment
from arena.matches.replay import Replay
from arena.runs.folder import Run
from arena.sim.behaviour import Behaviour, difference
from arena.sim.catalogue import names_code
from arena.sim.spec import GameSpec

REPLAYS_TRIED = 4


def require_same_rules(run: Run, spec: GameSpec, now: Behaviour) -> None:
    """Random play shows most changes. The run's own replays show those that only good play reaches."""
    before = run.database.facts().behaviour
    changed = difference(before, now)
    # A library's envs change only with their version, and may round differently on another machine.
    if not changed and (spec.follows_its_seed or (before and now and names_code(spec.id))):
        unlike = (path for path in run.own_replays()[-REPLAYS_TRIED:] if not _plays_alike(path, spec))
        changed = next((f"the match in {path}" for path in unlike), None)
    if changed:
        learner = next((member.learner for member in run.database.members() if member.learner), "NAME")
        raise InputError(
            f"{run.path} cannot be resumed: {spec.id} no longer behaves as it did, in {changed}. "
            "Its ratings would mix two games. Undo the change, or begin a new run from this one's policy: "
            f"--set learners.{learner}.start_from={run.path}:{learner}"
        )


def _plays_alike(path: Path, spec: GameSpec) -> bool:
    try:
        replay = Replay.load(path)
    except InputError:  # a damaged replay is no reason to stop training
        return True
    if not spec.follows_its_seed and replay.header.format < 4:  # its rewards were read by other rules
        return True
    if any(player.forfeited for player in replay.header.players):  # its end says little of the rules
        return True
    with closing(Reenactment(replay, spec)) as again:
        while again.choose():
            again.step()
        return again.was_alike()
