import csv
import json
import shutil
from pathlib import Path

import pytest
from helpers import DATA, SMALL, needs_programs
from in_a_browser import QUIET
from playwright.sync_api import sync_playwright

import arena
from arena.viewer.library import find_replays
from arena.viewer.summary import sides

NAMES = ["<script>", "[red]x", "=1+1", "_$a$/&amp;"]


@pytest.fixture(scope="module")
def oddly_named(tmp_path_factory):
    folder = tmp_path_factory.mktemp("report")
    table = "network.hidden = [8]\nopponents.self = 1\nsnapshot.every = 1000\n"
    (folder / "odd.toml").write_text("".join(f"[learners.{json.dumps(name)}]\n{table}" for name in NAMES))
    keys = {key: value for key, value in SMALL.items() if not key.startswith("learners")}
    arena.train(folder / "odd.toml", out=folder / "<b>run", steps=8000, overrides=keys)
    return folder / "<b>run"


@needs_programs("chromium")
@pytest.mark.slow
def test_the_report_opens_cleanly_with_no_network_and_names_stay_text(cli, oddly_named):
    written = Path(
        json.loads(cli("report", oddly_named, "--no-play", "--out", "é/page.html", "--json").stdout)["report"]
    ).resolve()
    complaints, requests = [], []
    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=QUIET)
        page = browser.new_page()
        page.on("console", lambda message: complaints.append(message.text))
        page.on("pageerror", complaints.append)
        page.on("request", lambda request: requests.append(request.url))
        page.goto(written.as_uri())
        assert (complaints, [url for url in requests if not url.startswith("data:")]) == (
            [],
            [written.as_uri()],
        )
        assert (page.locator("script").count(), page.inner_text("h1")) == (0, "<b>run")
        widths = page.locator("img").evaluate_all("clips => clips.map(clip => clip.naturalWidth)")
        assert widths
        assert all(widths)

        elo, heat_map, metrics, learning = (
            own.locator("text").all_text_contents() for own in page.locator("svg").all()
        )
        for name in NAMES:
            assert all(name in words for words in (elo, metrics, learning))
            assert f"{name}-1" in heat_map
            assert f"{name}-1" in page.locator("td").all_inner_texts()
            assert name in page.inner_text("pre")
        assert ("bot:hugger" in elo, "survived" in metrics, "entropy" in learning) == (True, True, True)


def test_names_stay_text_in_the_terminal_the_spreadsheet_and_the_viewer(cli, oddly_named):
    shown = cli("ladder", oddly_named, "--csv", "ladder.csv").stdout
    with Path("ladder.csv").open(encoding="utf-8-sig", newline="") as file:
        cells = [row["name"] for row in csv.DictReader(file)]
    listed = " ".join(sides(entry.header) for entry in find_replays(oddly_named).entries())
    for name in NAMES:
        assert f"{name}-1" in shown
        assert f"{name}-" in listed
        assert "'" * name.startswith("=") + f"{name}-1" in cells


@pytest.mark.parametrize("stored", ["run-format-3", "run-format-3-outside"])
def test_a_run_of_an_earlier_format_has_a_report(cli, stored):
    shutil.copytree(DATA / stored, "run")
    assert cli("report", "run", "--no-play").returncode == 0
    assert "main-1" in Path("run/report.html").read_text(encoding="utf-8")


def test_a_report_cannot_take_the_place_of_a_runs_file(cli, finished_run):
    assert "must end in .html" in cli("report", finished_run, "--out", finished_run / "league.toml").stderr
