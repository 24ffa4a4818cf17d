"""Whole matches in a real browser."""

import json
import shutil
from pathlib import Path

import pytest
from helpers import DATA, SUPPORT, example, needs_programs
from in_a_browser import DESKTOP, PHONE, browsing
from in_node import random_policy
from playwright.sync_api import expect
from web_toys import MARKUP

import arena
from arena.sim.catalogue import open_game
from arena.sim.information import resamples_idle_seats
from arena.web.engine import Exported
from arena.web.export import export, exported

pytestmark = [pytest.mark.slow, needs_programs("chromium")]

OFFERED, RESULT = "#areas button, #offers button", "#status.result"


def page_of(game, player, folder, **options):
    spec = open_game(game, options)
    chosen = (
        exported(spec, player) if player else Exported("it", dict.fromkeys(spec.roles, random_policy(spec)))
    )
    (path := folder / "page.html").write_text(export(spec, chosen, ["html"])["html"].text)
    return path


def play_to_the_end(page, move):
    moves = 0
    while page.wait_for_selector(f"{OFFERED}, {RESULT}") and not page.locator(RESULT).count():
        move()
        moves += 1
    assert "stopped" not in page.inner_text(RESULT)
    return moves


def ticks(page):
    return page.evaluate("match.get('tick')")


def test_a_board_game_by_mouse_by_touch_and_by_keyboard(tmp_path):
    file = page_of(example("connect_four"), "search:300:bot:random", tmp_path)
    with browsing(file) as page:
        box = page.locator("canvas").bounding_box()
        page.mouse.click(box["x"] + box["width"] * 0.93, box["y"] + box["height"] / 2)
        page.wait_for_function("() => match.get('tick') == 2")
        assert page.evaluate("match.get('board').at(-1)") == 1
        expect(page.locator("#thoughts")).to_contain_text("300 simulations")
        page.click("#undo")
        assert ticks(page) == 0
        page.click("#hint")
        expect(page.locator(".hinted")).to_have_count(1)
        assert play_to_the_end(page, lambda: page.locator(OFFERED).first.click()) >= 3
        assert "bot:random wins" in page.inner_text(RESULT)
        page.get_by_text("Rematch").click()
        assert ticks(page) == 0

        page.select_option("#rival", label="bot:random, 1 s a move")
        page.select_option("#side", index=1)
        expect(page.locator("#status")).to_have_text("Thinking…")
        counting = """async () => {
          let frames = 0;
          while (!match.get('tick')) frames += !!(await new Promise(requestAnimationFrame));
          return frames;
        }"""
        assert page.evaluate(counting) > 1  # it goes on drawing while the rival thinks
        page.select_option("#rival", index=0)
        page.select_option("#side", index=2)
        page.wait_for_selector(RESULT)
        assert ticks(page) >= 7

    with browsing(file, PHONE) as page:
        assert page.evaluate("document.documentElement.scrollWidth") == PHONE["viewport"]["width"]
        assert play_to_the_end(page, lambda: page.locator(OFFERED).last.tap()) >= 3

    with browsing(file) as page:
        assert (
            play_to_the_end(page, lambda: [page.keyboard.press(key) for key in ("ArrowLeft", "Enter")]) >= 3
        )
        expect(page.locator("#again")).to_be_focused()
        page.keyboard.press("Enter")
        assert ticks(page) == 0
        for key in ("Tab", "Tab", "ArrowDown"):
            page.keyboard.press(key)
        assert page.input_value("#rival") == "1"


def test_a_real_time_game_by_keys_and_by_buttons(tmp_path):
    file = page_of("tron", "pretrained:tron", tmp_path)
    assert file.stat().st_size < 1_500_000
    for device in (DESKTOP, PHONE):
        with browsing(file, device) as page:
            expect(page.locator("#status")).to_contain_text("to start")
            assert page.locator("#pad").is_visible() == (device is PHONE)
            assert (
                device is DESKTOP
                or page.get_by_label("up").bounding_box()["y"]
                < page.get_by_label("down").bounding_box()["y"]
                < 620
            )
            heading = (
                int(page.evaluate("match.get('column')[0] > 11")) * 2 + 1
            )  # east or west, away from the wall
            way = {1: "right", 3: "left"}[heading]
            page.get_by_label(way).tap() if device is PHONE else page.keyboard.press(f"Arrow{way.title()}")
            page.wait_for_selector(RESULT)
            assert page.evaluate("match.get('heading')[0]") == heading and ticks(page) >= 2
            assert "stopped" not in page.inner_text(RESULT)


def test_a_game_with_no_drawing_is_shown_in_words(tmp_path):
    with browsing(page_of(f"{SUPPORT}/natural_rules.py:in_parts", "bot:random", tmp_path)) as page:
        expect(page.locator("#words")).to_contain_text("Your observation at tick 0")
        assert play_to_the_end(page, lambda: page.locator(OFFERED).first.click()) == 2
        expect(page.locator("#words")).to_contain_text("[0]=0.125")


@pytest.mark.parametrize("game", [example("poker", "leduc"), example("goofspiel")])
def test_a_person_sees_only_what_their_seat_may(game, tmp_path):
    with browsing(page_of(game, None, tmp_path)) as page:
        if "leduc" in game:
            page.select_option("#side", index=1)
            page.wait_for_selector(OFFERED)
            cards = page.evaluate(
                "sight.filter(([kind, , , text]) => kind == 'text' && 'JQK'.includes(text))"
            )
            assert [card[3] for card in cards] == ["JQK"[page.evaluate("match.get('card')[1]")]]
            assert page.locator(".thinker").count() == 0
        play_to_the_end(page, lambda: page.locator(OFFERED).last.click())
        assert page.locator(".thinker").count() == 1


def test_names_stay_text_and_a_move_is_picked_in_parts(tmp_path):
    with browsing(page_of(f"{SUPPORT}/web_toys.py:hostile", "bot:random", tmp_path)) as page:
        assert page.title() == page.inner_text("h1") == page.inner_text("#summary") == MARKUP
        page.locator("#offers").get_by_text(MARKUP).click()
        page.get_by_role("button", name="right").click()
        expect(page.locator(RESULT)).to_have_text("You win!")
        assert f"You: {MARKUP} right" in page.inner_text("#log") and page.locator("img").count() == 0


def test_replays_play_pause_seek_and_show_thoughts(cli):
    Path("<b>.py").write_text("def act(seen): return 0")
    result = arena.match(
        "tron", ["search:20:pretrained:tron", "<b>.py:act"], matches=2, record="kept", seed=1
    )
    shutil.copy(DATA / "replay-format-3.replay", "kept")
    assert "3 of 3 matches" in cli("watch", "kept", "--export", "matches.html").stdout
    with browsing("matches.html") as page:
        page.wait_for_selector(RESULT)
        assert "<b>.py:act" in page.inner_text("#players") and "wins" in page.inner_text(RESULT)
        page.locator("#seek").fill("1")
        expect(page.locator("#status")).to_contain_text("Tick 1 of")
        expect(page.locator("#thoughts")).to_contain_text("20 simulations")
        page.keyboard.press("ArrowLeft")
        expect(page.locator("#status")).to_contain_text("Tick 0 of")
        page.select_option("#match", index=2)
        expect(page.locator("#players")).not_to_contain_text("<b>")
    Path("notebook.html").write_text(result.replays[0]._repr_html_(), encoding="utf-8")
    with browsing("notebook.html") as page:
        expect(page.frame_locator("iframe").locator(RESULT)).to_contain_text("wins")


def test_the_report_links_its_matches_and_one_against_the_champion(cli, finished_run):
    written = json.loads(cli("report", finished_run, "--out", "my #1.html", "--json").stdout)
    with browsing(written["report"]) as page:
        page.get_by_text("Step through it").first.click()
        page.wait_for_selector(RESULT)
        page.go_back()
        page.get_by_text("Play against the champion").click()
        expect(page.locator("#players")).to_contain_text("main-")


def test_a_train_that_has_yet_to_leave_is_shown_the_map():
    assert resamples_idle_seats(open_game("rail"))
