"""Rules in ordinary Python compile, and give what Python gives."""

from types import SimpleNamespace

import natural_rules
import numpy as np
import pytest
from helpers import started
from numba.core.runtime import _nrt_python as runtime

from arena.sim.compiled.spec import CompiledSpec

QUICK = ("a_list", "generators")


def in_python(construct, board):
    fields = {
        name: np.zeros((), np.dtype([("it", kind)]))["it"] for name, kind in natural_rules.FIELDS.items()
    }
    match = Record(
        **{name: each.astype(np.int64) if each.dtype.kind == "i" else each for name, each in fields.items()},
        tick=0,
    )
    match.board = board
    return construct(match)


class Record(SimpleNamespace):
    def __setattr__(self, name, value):
        getattr(self, name)[...] = value


def play(construct, matches=64):
    sim, _ = started(CompiledSpec(natural_rules.game_of(construct), {}), matches)
    return sim


@pytest.mark.parametrize(
    "construct",
    [
        pytest.param(each, marks=[] if each.__name__ in QUICK else pytest.mark.slow)
        for each in natural_rules.CONSTRUCTS
    ],
)
def test_it_gives_what_python_gives_and_frees_all_that_it_allocates(construct):
    sim = play(construct)
    sim.step()
    found = sim.own_fields()
    assert found["found"].tolist() == [in_python(construct, board) for board in found["board"]]
    assert len(set(found["found"])) > 1

    runtime.memsys_enable_stats()
    held = runtime.memsys_get_stats_alloc() - runtime.memsys_get_stats_free()
    sim.restart(sim.over.clone(), sim.seeds + 64)
    sim.step()
    assert runtime.memsys_get_stats_alloc() - runtime.memsys_get_stats_free() == held
