"""A player's chance of each action, at every position where its seat moves."""

from collections.abc import Callable

import numpy as np
import torch

from arena.exact.compiled import Records
from arena.exact.positions import Floats, Indices, NoExactAnswer, TooLarge
from arena.exact.tree import MOST_POSITIONS, GameTree, Level
from arena.nn.network import SEAT
from arena.nn.policy import Policy
from arena.players.player import Player

SETS_AT_ONCE = 8192
TIMES_ASKED = 8  # about a small level's positions, to tell whether a player draws its moves
MOST_ASKED_AGAIN = 2000

Strategy = Callable[[Level, Indices], Floats]
"""(positions, actions), for those of a level's positions."""


@torch.no_grad()
def of_policy(tree: GameTree, seat: int, policy: Policy, greedy: bool = False) -> Strategy:
    """The network is run once for each information set, with the memory of the set before."""
    sets, network = tree.sets[seat], policy.network
    table: Floats = np.zeros(sets.legal.shape)
    states = network.blank_state(len(sets.legal) + 1)
    for depth in range(sets.depths.max() + 1):
        for which in torch.from_numpy(np.flatnonzero(sets.depths == depth)).split(SETS_AT_ONCE):
            state = {name: kept[torch.from_numpy(sets.earlier)[which]] for name, kept in states.items()}
            state[SEAT] = torch.full_like(which, tree.spec.places[seat])
            seen = tree.spec.parts(policy.card.view, sets.seen[policy.card.view][which.numpy()])
            output = policy(list(map(torch.from_numpy, seen)), state)
            for name, kept in states.items():
                kept[which] = output.state[name]
            legal = torch.from_numpy(sets.legal)[which].to(output.outputs.device)
            chances = policy.distribution.parameters_from(output.outputs, legal).T.cpu().double().softmax(1)
            table[which.numpy(), : chances.shape[1]] = chances.numpy()
    table = np.eye(table.shape[1])[table.argmax(1)] if greedy else table
    return lambda level, which: table[level.sets[which, seat]]


def of_bot(seat: int, bot: str) -> Strategy:
    def chances(level: Level, which: Indices) -> Floats:
        if bot == "random":
            legal = level.positions.legal[which, seat]
            return np.asarray(legal / legal.sum(1, keepdims=True))
        assert isinstance(level.positions, Records)
        try:
            return level.positions.bot_chances(bot, seat, which, MOST_POSITIONS)
        except TooLarge:
            raise NoExactAnswer(f"bot:{bot} draws too many random numbers for all to be listed.") from None

    return chances


def of_fixed_player(seat: int, player: Player, name: str) -> Strategy:
    """For one that keeps no state, and always answers a position alike."""

    def moves(positions: Records, which: Indices) -> Indices:
        chosen = []
        for sim in positions.in_simulators(which):
            rows = 2 * torch.arange(sim.matches) + seat
            player.act(sim, rows, torch.ones_like(rows, dtype=torch.bool))
            player.close()
            for reason in player.forfeits:
                raise NoExactAnswer(f"{name} forfeits somewhere in the tree: it {reason}.")
            chosen.append(sim.actions[:, seat, 0].long().numpy())
        return np.concatenate(chosen)

    def chances(level: Level, which: Indices) -> Floats:
        if not isinstance(level.positions, Records):
            raise NoExactAnswer(f"in an OpenSpiel game only a policy's chances can be read, not {name}'s.")
        chosen = moves(level.positions, which)
        again = np.tile(np.arange(len(which)), TIMES_ASKED)
        again = again[:: -(-len(again) // MOST_ASKED_AGAIN)]
        if (moves(level.positions, which[again]) != chosen[again]).any():
            raise NoExactAnswer(f"{name} draws its moves, and its chances cannot be read. Name its policy.")
        return np.asarray(np.arange(level.positions.legal.shape[2]) == chosen[:, None], np.float64)

    return chances
