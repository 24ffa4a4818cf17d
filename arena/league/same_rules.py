"""Refusing to resume a run on a game that has changed, which would put two games' results on one ladder."""

from contextlib import closing
from pathlib import Path

import numpy as np
import torch

from arena.errors import InputError
from arena.matches.replay import Replay
from arena.runs.folder import Run
from arena.sim.behaviour import Behaviour, difference
from arena.sim.catalogue import names_code
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.spec import GameSpec

REPLAYS_TRIED = 4


def require_same_rules(run: Run, spec: GameSpec, now: Behaviour) -> None:
    """Random play shows most changes. The run's own replays show those that only good play reaches."""
    before = run.database.facts().behaviour
    changed = difference(before, now)
    # A library's envs change only with their version, and may round differently on another machine.
    if not changed and (spec.compiled or (before and now and names_code(spec.id))):
        newest = [path for _, paths in sorted(run.replays_by_round().items()) for path in paths][
            -REPLAYS_TRIED:
        ]
        unlike = (path for path in newest if not _plays_alike(path, spec))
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
    header, footage = replay.header, replay.footage
    if not spec.compiled and header.format < 4:  # its rewards were read by other rules
        return True
    if len(header.players) != len(spec.seats):
        return False
    with closing(make_simulator(spec, 1, CPU)) as sim:
        sim.restart(sim.over, torch.tensor([header.seed]))
        for actions, rewards in zip(footage.actions, footage.rewards, strict=True):
            if sim.over.all() or sim.acting[0].tolist() != [action is not None for action in actions]:
                return False
            masks = sim.legal(torch.arange(len(actions))).numpy()
            for seat, action in (pair for pair in enumerate(actions) if pair[1] is not None):
                space = spec.actions(spec.seats[seat].role)
                if (numbers := space.encode(action)) is None or not (
                    spec.plays_illegal_actions or space.allows(masks[seat], numbers)
                ):
                    return False
                sim.actions[0, seat, : len(numbers)] = torch.from_numpy(numbers)
            sim.step()
            if not np.allclose(sim.rewards[0], rewards, rtol=1e-3, atol=1e-4):
                return False
        outcomes = [player.outcome for player in header.players]
        return bool(sim.over.all()) and (
            header.general_sum or np.allclose(sim.outcomes[0], outcomes, 1e-3, 1e-3)
        )
