"""A search shares a board's network among the cores."""

import numpy as np
import pytest
import torch
from helpers import EXAMPLES, example, started

from arena.accel.sharing import Sharing
from arena.forms.source import PlayOptions
from arena.forms.table import resolve_player
from arena.nn.preprocessing import Preprocessor
from arena.sim.catalogue import open_game
from arena.sim.devices import threads


@pytest.mark.slow
def test_a_single_match_offers_every_core_to_the_kernels_and_wakes_no_thread_of_torchs(monkeypatch):
    spec = open_game(example("hex", "game"), {"size": 5})
    policy = EXAMPLES / "policies/hex.safetensors"
    player = resolve_player(f"search:10ms:{policy}", spec, spec.roles[0], PlayOptions(torch.Generator()))
    preprocess, share, for_torch, for_kernels = Preprocessor.__call__, Sharing.__call__, set(), set()

    def preprocess_noting_threads(*arguments):
        for_torch.add(torch.get_num_threads())
        return preprocess(*arguments)

    def share_noting_threads(sharing, run, items, most_threads):
        for_kernels.add(most_threads)
        share(sharing, run, items, most_threads)

    monkeypatch.setattr(Preprocessor, "__call__", preprocess_noting_threads)
    monkeypatch.setattr(Sharing, "__call__", share_noting_threads)
    with threads(2):
        player._searcher.search(started(spec, 1)[0], np.arange(1))
    assert (for_torch, for_kernels) == ({1}, {2})
