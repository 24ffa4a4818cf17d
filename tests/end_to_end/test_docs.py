"""The manual's examples run, and its league file states the true defaults."""

import re
import shlex
import tomllib
from pathlib import Path

import pytest
from helpers import ROOT, SMALL, SMALL_FLAGS

from arena.config.schema import LeagueConfig, LearnerConfig


def examples(page, language):
    return re.findall(f"```{language}\\n(.*?)```", (ROOT / "docs" / page).read_text(encoding="utf-8"), re.S)


def test_the_league_file_shows_the_defaults():
    shown = LeagueConfig.parse(tomllib.loads(examples("leagues.md", "toml")[0]), "the manual")
    assert shown == LeagueConfig(run={"time": "2m"}, learners={"main": LearnerConfig()})


def test_dqns_settings_show_the_defaults():
    shown = LeagueConfig.parse(tomllib.loads(examples("learners.md", "toml")[2]), "the manual")
    assert shown.learners["main"] == LearnerConfig(algorithm="dqn")


def test_alphazeros_settings_show_the_defaults():
    shown = LeagueConfig.parse(tomllib.loads(examples("search.md", "toml")[0]), "the manual")
    assert shown.learners["main"] == LearnerConfig(algorithm="alphazero")


def test_the_other_league_files_are_valid():
    sizes, lessons = (
        LeagueConfig.parse(tomllib.loads(text), "the manual") for text in examples("leagues.md", "toml")[2:4]
    )
    assert sizes.game.training_options and lessons.lessons
    assert (
        len(LeagueConfig.parse(tomllib.loads(examples("leagues.md", "toml")[1]), "the manual").guests()) == 4
    )
    assert LeagueConfig.parse(tomllib.loads(examples("outside.md", "toml")[0]), "the manual").game.wrappers


def test_the_walk_through_quotes_the_example_as_it_is():
    source, quoted = (ROOT / "examples/hex.py").read_text(encoding="utf-8"), examples("games.md", "python")
    assert (len(quoted), [excerpt for excerpt in quoted if excerpt not in source]) == (5, [])


def test_the_page_on_algorithms_quotes_its_examples_and_its_callback_runs(capsys):
    auxiliary, whole, callback = examples("algorithms.md", "python")
    assert auxiliary in (ROOT / "examples/auxiliary_loss.py").read_text(encoding="utf-8")
    assert whole in (ROOT / "examples/awr.py").read_text(encoding="utf-8")
    exec(callback.replace("1_000_000", f"1000, overrides={SMALL}"), {})
    assert float(capsys.readouterr().out.split()[1]) > 0.5
    for text in examples("algorithms.md", "toml"):
        LeagueConfig.parse(tomllib.loads(text), "the manual")


@pytest.mark.slow
def test_the_first_league_runs_as_the_readme_gives_it(cli):
    """Only smaller, and with its minutes as fifths of a second."""
    lines = examples("../README.md", "sh")[2].splitlines()
    for number, line in enumerate(lines):
        arena, *words = shlex.split(
            re.sub(r"--time (\d)m", lambda found: f"--time {int(found[1]) / 5}s", line), comments=True
        )
        done = cli(*words, *SMALL_FLAGS * (number == 0))
        assert (arena, done.returncode) == ("arena", 0), done.stderr
    assert len(lines) == 6
    assert Path("match.gif").exists() and Path("runs/first/report-play.html").exists()


def test_the_python_examples_run(capsys):
    for example in (*examples("python.md", "python"), *examples("export.md", "python")):
        exec(example.replace("1_000_000", f"1000, overrides={SMALL}"), {})
    assert "main-" in capsys.readouterr().out and Path("mine.safetensors").exists()


def test_imitations_settings_show_the_defaults():
    shown = LeagueConfig.parse(tomllib.loads(examples("imitation.md", "toml")[0]), "the manual")
    assert shown.learners["main"] == LearnerConfig(imitate="bot:voronoi", imitation={"keep": True})


@pytest.mark.parametrize(
    "page", [*sorted(ROOT.glob("*.md")), *sorted(ROOT.glob("docs/*.md"))], ids=lambda page: page.name
)
def test_links_lead_somewhere(page):
    targets = re.findall(r'(?:\]\(|src=")([^)#:"]+)[)#"]', page.read_text(encoding="utf-8"))
    assert [target for target in targets if not (page.parent / target).exists()] == []
