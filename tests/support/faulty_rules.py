"""Compiled games with one planted fault each."""

import math

import numpy as np
from gymnasium.spaces import Box, Discrete

from arena.game import Game, Rules, Seat, View


def start(match):
    pass


def step(match):
    match.cells[match.tick % 3] += 1
    match.reward[0] = match.cells[0]
    match.over = match.tick == 5


def see(match, seat, out):
    out[0] = match.tick % 8


def step_off_the_end(match):
    match.cells[match.tick] += 1  # the planted line
    match.over = match.tick == 5


def step_for_ever(match):
    match.reward[0] = 1


def step_into_a_corner(match):
    step(match)
    for action in range(2):
        match.legal[1, action] = match.tick != 2


def step_on_the_cpu_only(match):
    step(match)
    match.cells[0] = math.gcd(match.tick, 6)


def step_unseeded(match):
    step(match)
    match.cells[0] = np.random.randint(9)  # the planted draw


def see_off_the_end(match, seat, out):
    out[seat * match.tick] = match.tick  # the planted view


def see_nan(match, seat, out):
    out[0] = math.nan if seat == 1 and match.tick == 3 else match.tick


def step_with_a_new_array(match):
    step(match)
    match.cells[0] = np.zeros(3)[1]  # the planted array


def step_with_a_whole_array(match):
    step(match)
    match.cells[0] = (match.cells + 1).sum()  # the planted sum


def step_for_nothing(match):
    match.over = match.tick == 5


def see_and_touch(match, seat, out):
    see(match, seat, out)
    match.cells[0] += 1


def meddle(match, seat):
    match.cells[0] += 1
    return 0


def use_scratch(match, seat):
    match.scratch += 1
    return 0


def step_with_one_choice(match):
    step(match)
    match.legal[1, 0] = match.tick != 2


def faulty(step=step, see=see, bot=use_scratch):
    rules = Rules(
        seats=[Seat("first", Discrete(2)), Seat("second", Discrete(2))],
        fields={"cells": (np.int32, 3), "scratch": np.int32},
        bots={"mine": bot},
        start=start,
        step=step,
        views={"clock-v1": View(Box(0, 8, (3,), np.float32), see)},
    )
    return Game(name="faulty", rules=lambda options: rules)


index = faulty(step=step_off_the_end)
view_index = faulty(see=see_off_the_end)
nan = faulty(see=see_nan)
mask = faulty(step=step_into_a_corner)
endless = faulty(step=step_for_ever)
cpu_only = faulty(step=step_on_the_cpu_only)
unseeded = faulty(step=step_unseeded)
allocating = faulty(step=step_with_a_new_array)
whole_array = faulty(step=step_with_a_whole_array)
unpaid = faulty(step=step_for_nothing)
meddling_bot = faulty(bot=meddle)
masked_bot = faulty(step=step_with_one_choice)
meddling_view = faulty(see=see_and_touch)
