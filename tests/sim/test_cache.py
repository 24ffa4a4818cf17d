"""Compiled code is reused, and never after anything that it depends on has changed."""

from pathlib import Path

import numba
import numpy as np
import pytest

from arena.accel.linking import share_signatures
from arena.sim.compiled.binding import Binder

GAME = """
import numpy as np
from gymnasium.spaces import Box, Discrete
from arena.game import Game, Options, Rules, Seat, View
import prizes

class Bonus(Options):
    bonus: int = 0

def rules(options):
    bonus = options.bonus
    def step(match):
        match.reward[0] = prizes.prize() + bonus
        match.over = True
    return Rules(seats=[Seat("a", Discrete(2))], fields={}, start=lambda match: None, step=step,
                 views={"v": View(Box(0, 1), lambda match, seat, out: None)})

game = Game(name="prize", rules=rules, options=Bonus)
"""
PLAY = """
import arena
for bonus in (0, 100):
    env = arena.make("game.py:game", bonus=bonus)
    env.reset()
    setup = env._spec
    print(env.step({"a": 0})[1]["a"], len(setup.backend("cpu").kernel(setup.step).stats.cache_misses))
"""


@pytest.mark.slow
def test_the_cache_hits_until_a_helper_in_another_file_changes(python, tmp_path):
    def play():
        """Each bonus's reward, and how many times its step was compiled."""
        return python(PLAY, NUMBA_CACHE_DIR=str(tmp_path / "cache")).split()

    (tmp_path / "game.py").write_text(GAME)
    (tmp_path / "prizes.py").write_text("BASE = 1\ndef prize():\n    return BASE\n")
    assert play() == ["1.0", "1", "101.0", "1"]
    assert play() == ["1.0", "0", "101.0", "0"]
    (tmp_path / "prizes.py").write_text("BASE = 2\ndef prize():\n    return BASE\n")
    assert play() == ["2.0", "1", "102.0", "1"]


def digest(source, salt=""):
    scope = {"np": np, "__name__": "rules"}
    exec(source, scope)
    return Binder(lambda function: function, salt).bind(scope["rule"]).digest


@pytest.mark.parametrize(
    ("template", "before", "after"),
    [
        ("def rule(): return {}", "1", "1.0"),
        ("def rule(x): return x {} 1", "+", "-"),
        ("def rule(match): return match.{}", "left", "right"),
        ("def rule(x={}): return x", "1", "2"),
        ("STEPS = {}\ndef rule(): return STEPS[0][1]", "((1, 2),)", "((1, 3),)"),
        ("TABLE = np.zeros(5000); TABLE[2500] = {}\ndef rule(): return TABLE[0]", "1", "2"),
        ("def low(): return {}\ndef high(): return low()\ndef rule(): return high()", "1", "2"),
        ("LIMIT = {}\ndef rule():\n    def inner(): return LIMIT\n    return inner()", "1", "2"),
        ("from math import {} as fit\ndef rule(x): return fit(x)", "floor", "ceil"),
        ("KIND = np.{}\ndef rule(x): return KIND(x)", "int8", "int16"),
        ("import enum\nclass Move(enum.IntEnum): UP = {}\ndef rule(): return Move.UP", "1", "2"),
        ("import numba\n@numba.njit\ndef low(): return {}\ndef rule(): return low()", "1", "2"),
    ],
)
def test_every_ingredient_is_in_the_digest(template, before, after):
    assert digest(template.format(before)) == digest(template.format(before))
    assert digest(template.format(before)) != digest(template.format(after))
    assert digest(template.format(before)) != digest(template.format(before), salt="other flags")


@pytest.mark.slow
def test_with_nowhere_to_keep_a_cache_it_compiles_all_the_same(python):
    program = "import arena.accel.kernels.learning as kernels; kernels.advantages.compiled\n"
    program += "import arena; print(len(arena.make('pong').reset(seed=0)[0]))"
    Path("a file").touch()
    nowhere = {"NUMBA_CACHE_LOCATOR_CLASSES": "UserProvidedCacheLocator", "NUMBA_CACHE_DIR": "a file/cache"}
    assert python(program, **nowhere).split()[-1] == "2"


def test_a_helper_is_compiled_once_for_constants_and_integers_unless_it_needs_the_constant():
    mixed = (1.5, 7)
    double, pick = (
        share_signatures(numba.njit(each)) for each in (lambda x: 2 * x, lambda place: mixed[place])
    )
    caller = numba.njit(lambda small: (double(1) + double(2) + double(small[0]), pick(0), pick(1)))
    assert caller(np.int32([2**30])) == (6 + 2**31, 1.5, 7)
    assert (len(double.signatures), len(pick.signatures)) == (1, 2)
