import pytest
from helpers import EXAMPLES, example

import arena


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "game", "rival", "options"),
    [
        ("go", example("go"), "bot:capturer", {"size": 7}),
        ("hex", example("hex", "game"), "search:100:bot:random", {"size": 9}),
        ("backgammon", example("backgammon"), "bot:greedy", {}),
    ],
)
def test_each_is_small_and_beats_its_games_bot(name, game, rival, options):
    file = EXAMPLES / "policies" / f"{name}.safetensors"
    assert file.stat().st_size < 2_000_000
    assert arena.match(game, [file, rival], matches=20, options=options).players[0].score > 0.7
