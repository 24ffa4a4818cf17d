"""A user's mistake exits 2, names its cause and its mend, and writes nothing."""

import json
from pathlib import Path

import pytest
import torch

from arena.cli.flags import assignments

FILES = {
    "syntax.toml": b'[game]\nid = "tron"\n[run\n',
    "unfinished.toml": b'[game]\nid = "tron',
    "key.toml": b"[learners.main]\nsettings = { learning_rat = 0.1 }",
    "section.toml": b"[learner.main]",
    "shape.toml": b'game = "tron"',
    "latin.toml": b"# caf\xe9",
    "huge.toml": b"#" * 2_000_000,
    "cases.toml": b"[learners.a]\n[learners.A]",
    "nested.toml": b"a = " + b"[" * 5000,
    "digits.toml": b"[run]\nseed = " + b"9" * 5000,
    "crowd.toml": "\n".join(f"[learners.n{number}]\ncopies = 64" for number in range(2000)).encode(),
    "copies.toml": "\n".join(f"[learners.n{number}]\ncopies = 64" for number in range(5)).encode(),
    "name.toml": f"[learners.'{'🙂' * 40}']".encode(),
    "ragged.txt": b"5 3\n#####\n#1 2#\n####\n",
    "junk.replay": b"junk",
    "junk.safetensors": b"junk",
}


@pytest.mark.parametrize(
    ("words", "complaint"),
    [
        ("league tron-dual", "Did you mean 'tron-duel'?"),
        ("league missing.toml", "there is no file missing.toml"),
        ("league syntax.toml", "line 3"),
        ("league unfinished.toml", "line 2"),
        (
            "league key.toml",
            "key.toml: learners.main.settings: unknown key 'learning_rat'. Did you mean 'learning_rate'?",
        ),
        ("league section.toml", "Did you mean 'learners'?"),
        ("league shape.toml", "game: should be a table"),
        ("league latin.toml", "Save it as UTF-8"),
        ("league huge.toml", "larger than the limit"),
        ("league cases.toml", "differ only in case"),
        ("league nested.toml", "nested too deeply"),
        ("league digits.toml", "thousands of digits"),
        pytest.param(f"league --set run.seed={'9' * 5000}", "thousands of digits", id="digits in a flag"),
        pytest.param(f"league --option size={'[' * 5000}", "nested too deeply", id="brackets in a flag"),
        pytest.param(f"match tron bot:random --seed {'9' * 4000}", "--seed", id="a long seed"),
        ("league crowd.toml", "at most 256 learners"),
        ("league copies.toml", "copies included, not 320"),
        (f"league --set learners.main.network.hidden=[{'8192,' * 8}]", "the limit is 100,000,000"),
        ("league name.toml", "too long for its policies' files"),
        pytest.param(f"league --out {'x' * 300}", "too long", id="a long folder"),
        ("league --game trom", "Did you mean 'tron'?"),
        ("league --game nowhere.py:game", "there is no file"),
        ("league --game ./nim:nim", "neither a .py file nor a module"),
        ("league --game math:pi", "not an arena.game.Game"),
        ("league --option sise=9", "Did you mean 'size'?"),
        ("league --option size=65", "size: must be at least 5 and at most 64, not 65"),
        ("league --option size=big", "size: should be a valid integer"),
        ("league --option size", "takes KEY=VALUE"),
        ("league --option map=ragged.txt", "map: line 4"),
        ("league --option map=nowhere.txt", "cannot read nowhere.txt"),
        ("league --time soon", "such as 90s"),
        ("league --time 0s", "must be above 0"),
        ("league --steps 0", "must be at least 1"),
        ("league --seed -1", "must be at least 0"),
        ("league --device gpu", "Choose from: auto, cpu, cuda, mps"),
        ("league --set run.matches=1", "must be at least 2"),
        ("league --set run.time.unit=1", "time is not a table"),
        ("league --set learners.mian.view=local-v1", "Did you mean 'main'?"),
        ("league --set learners.main.view=local", "Did you mean 'local-v1'?"),
        ("league --set learners.main.opponents.prioritized=1", "Did you mean 'prioritised'?"),
        ("league --set learners.main.opponents={self=0}", "a weight above 0"),
        ("league --set learners.main.settings.entropy=nan", "from 0 to 1"),
        ("league --set learners.main.settings.clip=3", "above 0 and at most 1"),
        ('league --set rating.bots=["flod"]', "Did you mean 'flood'?"),
        ("league --out .", "not an empty folder"),
        ("league --resume nowhere", "no such folder"),
        ("ladder .", "not a run"),
        ("match tron bot:vornoi bot:random --record kept", "Did you mean 'voronoi'?"),
        ("match tron flood", "Did you mean 'bot:flood'?"),
        ("match tron runs/none", "there is no run or file runs/none"),
        ("match tron mine.py", "mine.py:NAME"),
        ("match tron junk.safetensors", "damaged"),
        ("match tron cmd:no-such-program", "no such program"),
        ("match tron bot:flood bot:flood bot:flood", "room for 2 sides"),
        ("match tron bot:flood --matches 0", "--matches"),
        ("match tron bot:\x1b[2J", "'\\x1b[2J'"),
        ("watch nowhere", "there is no replay"),
        ("watch junk.replay --export a.png", "damaged"),
        ("watch replays --export a.bmp", ".png, .gif or .mp4"),
        pytest.param(
            "league --device cuda",
            "Use --device cpu",
            marks=pytest.mark.skipif(torch.cuda.is_available(), reason="there is a GPU"),
        ),
    ],
)
def test_mistakes(cli, words, complaint):
    for name, content in FILES.items():
        Path(name).write_bytes(content)
    done = cli(*words.split())
    assert done.returncode == 2
    assert complaint in done.stderr
    assert {path.name for path in Path().iterdir()} == FILES.keys()


def test_games_lists_options_with_their_limits(cli):
    (tron,) = [game for game in json.loads(cli("games", "--json").stdout)["games"] if game["name"] == "tron"]
    assert tron["bots"] == ["random", "hugger", "flood", "voronoi", "search"]
    assert tron["options"]["size"]["default"] == 13
    assert "at least 5 and at most 64" in cli("games").stdout


def test_help_imports_nothing_heavy(python):
    program = """
import sys
from arena.cli.main import main
try:
    main(["--help"])
except SystemExit:
    print({"torch", "numba", "numpy", "pydantic", "pygame", "pettingzoo"} & sys.modules.keys())
"""
    assert python(program).endswith("set()\n")


def test_an_option_typed_as_in_python_is_no_text():
    assert assignments("--option", ["wild=False", "fog=True", "name=Falsetto"]) == {
        "wild": False,
        "fog": True,
        "name": "Falsetto",
    }
