"""The manual's examples run, and its league file states the true defaults."""

import re
import tomllib
from pathlib import Path

import pytest
from helpers import SMALL

import arena
from arena.league.config import LeagueConfig, LearnerConfig

ROOT = Path(__file__).parents[1]


def example(page, language):
    return re.search(f"```{language}\\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)[1]


def test_the_league_file_shows_the_defaults():
    shown = LeagueConfig.parse(tomllib.loads(example("leagues.md", "toml")), "the manual")
    assert shown == LeagueConfig(run={"time": "2m"}, learners={"main": LearnerConfig()})


def test_the_example_game_trains():
    Path("nim.py").write_text(example("games.md", "python"))
    assert arena.train(game="nim.py:nim", steps=1000, overrides=SMALL | {"rating.bots": []}).champions


def test_the_python_example_runs(capsys):
    exec(example("commands.md", "python").replace("1_000_000", f"1000, overrides={SMALL}"), {})
    assert "main-" in capsys.readouterr().out


@pytest.mark.parametrize(
    "page", [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r"\]\(([^)#:]+)[)#]", page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
