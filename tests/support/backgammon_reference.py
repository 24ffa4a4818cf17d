"""The backgammon example and OpenSpiel's, playing one game side by side.

A position is a board as the example holds it, in bytes. OpenSpiel's x is white.
"""

import random
from types import SimpleNamespace

import numpy as np
import pyspiel
from backgammon import BAR, CHECKERS, OFF, roll

from arena.sim.compiled.single import SingleMatch

GAME = pyspiel.load_game("backgammon", {"scoring_type": "full_scoring", "max_player_turns": 10_000})


def position(state):
    """From white's observation: four features for each point of each side, then the bars and scores."""
    seen = np.array(state.observation_tensor(0))
    board = np.zeros((2, BAR + 1), np.int8)
    features = seen[:192].reshape(2, 24, 4)
    white, red = features[..., :3] @ [1, 2, 3] + features[..., 3] + 3 * (features[..., 3] > 0)
    board[0, 1:BAR], board[1, 1:BAR] = white[::-1], red
    board[:, BAR], board[:, OFF] = seen[[192, 195]], seen[[193, 196]]
    assert board.sum() == 2 * CHECKERS
    return board.tobytes()


def their_turns(state):
    """The state after the whole turn, by each position that it can reach. A double takes two actions."""
    ends, states = {}, [state]
    while states:
        children = (each.child(action) for each in states for action in each.legal_actions())
        distinct, states = {str(child): child for child in children}, []
        for child in distinct.values():
            if child.is_player_node():
                states.append(child)
            else:
                ends[position(child)] = child
    return ends


def our_turns(match):
    """The record after the whole turn, by each position that it can reach."""
    fields = match.fields
    seat, draws = fields["acting"].argmax(), int(fields["draws"])
    ends, records = {}, {b"": match.words.copy()}
    while records:
        earlier, records = records, {}
        for record in earlier.values():
            match.words[:] = record
            for action in fields["legal"][seat].nonzero()[0]:
                match.words[:] = record
                fields["action"][seat] = action
                match.step()
                if fields["over"] or fields["draws"] != draws:
                    ends[fields["board"].tobytes()] = match.words.copy()
                else:
                    records[fields["board"].tobytes() + fields["dice"].tobytes()] = match.words.copy()
    return ends


def with_roll(state, dice, seat):
    """The outcome of OpenSpiel's chance node that gives those dice to that seat."""
    children = (state.child(outcome) for outcome, _ in state.chance_outcomes())
    return next(
        child
        for child in children
        if child.current_player() == seat and sorted(child.observation_tensor(0)[-2:]) == sorted(dice)
    )


def compare(spec, seeds):
    """Assert that the two agree in a random game from each seed. Yield how many positions each roll has."""
    match = SingleMatch(spec, [])
    fields = match.fields
    for seed in seeds:
        match.restart(seed)
        state, chooser, seat = GAME.new_initial_state(), random.Random(seed), fields["acting"].argmax()
        # The example shows no roll that cannot be played, so the rolls are drawn again here.
        thrower = SimpleNamespace(seed=seed, draws=int(fields["draws"]) - 2, dice=[0] * 4)
        while not state.is_terminal():
            roll(thrower)
            state = with_roll(state, thrower.dice[:2], seat)
            theirs, was_offered = their_turns(state), thrower.draws == fields["draws"]
            ours = our_turns(match) if was_offered else {fields["board"].tobytes(): match.words.copy()}
            assert ours.keys() == theirs.keys(), f"seed {seed} reaches other positions from\n{state}"
            chosen = chooser.choice(sorted(ours))
            state, match.words[:], seat = theirs[chosen], ours[chosen], 1 - seat
            yield len(ours) if was_offered else 0
        assert fields["over"] and fields["outcome"].tolist() == state.returns(), f"seed {seed} ends otherwise"
