"""Choosing a strength from the ladder."""

from collections.abc import Sequence
from contextlib import suppress

import pygame

from arena.draw.picture import BACKGROUND
from arena.errors import InputError
from arena.play.party import Choice
from arena.runs.folder import Run
from arena.runs.ladder import read_ladder
from arena.runs.policies import PRETRAINED, find_policy, is_unfinished
from arena.search.guides import why_unsearchable
from arena.sim.catalogue import split_id
from arena.sim.spec import GameSpec
from arena.viewer.style import ACCENT, BRIGHT, DIM, FAULT, PAD, PANEL, RAISED, write

TOP, ROW_HEIGHT, WIDTH = 110, 40, 620
STRENGTHS_HEIGHT = 52
AS_IT_IS = "its own"
CURSOR_STEPS = {pygame.K_UP: -1, pygame.K_DOWN: 1, pygame.K_PAGEUP: -10, pygame.K_PAGEDOWN: 10}


def ladder_choices(run: Run) -> tuple[dict[str, list[Choice]], dict[str, Choice]]:
    """By role: everyone, best first; and the champion."""
    ladder, everyone, champions = read_ladder(run.database), dict[str, list[Choice]](), {}
    for each in ladder.players:
        is_stored = each.name.startswith("policy:") and run.policy_file(each.name).exists()
        if each.kind == "guest" and not is_stored:
            continue  # only a league file says how to play it
        is_champion = ladder.champions.get(each.role) == each.name
        player = each.name if each.kind == "bot" else str(run.policy_file(each.name))
        choice = Choice(each.name, player, each.elo, "champion" * is_champion)
        everyone.setdefault(each.role, []).append(choice)
        if is_champion:
            champions[each.role] = choice
    for each in ladder.players if is_unfinished(run) else ():
        if ladder.champions.get(each.role) == each.name:
            champions[each.role] = Choice(str(each.learner), f"{run.path}:{each.learner}", None, "latest")
            everyone[each.role].insert(0, champions[each.role])
    return everyone, champions


def game_choices(spec: GameSpec, role: str) -> list[Choice]:
    """With no run: the game's pretrained policy if it fits these options, and its bots, the last first."""
    choices = [Choice(f"bot:{bot}", f"bot:{bot}") for bot in reversed(spec.bots)]
    pretrained = PRETRAINED + split_id(spec.id)[0]
    with suppress(InputError):
        find_policy(pretrained).fitted(spec, role, pretrained)
        choices.insert(0, Choice(pretrained, pretrained))
    return choices


def search_budgets(spec: GameSpec) -> list[str]:
    """That a person may give a rival. A game that runs by the clock cannot wait long."""
    return [] if why_unsearchable(spec) else ["1ms", "10ms", "100ms", *["1s"] * (spec.controls is None)]


class Lobby:
    def __init__(self, title: str, choices: Sequence[Choice], budgets: Sequence[str]) -> None:
        self._title, self._choices, self._strengths = title, choices, [AS_IT_IS, *budgets]
        self._strength, self._strength_buttons = 0, list[pygame.Rect]()
        self.fault = ""
        """Why the last choice could not be seated."""
        self._cursor = next((place for place, choice in enumerate(choices) if choice.note), 0)
        self._rows: dict[int, pygame.Rect] = {}

    def handle(self, event: pygame.Event) -> Choice | None:
        key = event.key if event.type == pygame.KEYDOWN else 0
        if key in (pygame.K_RETURN, pygame.K_SPACE):
            return self._chosen()
        if key in (pygame.K_LEFT, pygame.K_RIGHT):
            self._strength = (self._strength + (1 if key == pygame.K_RIGHT else -1)) % len(self._strengths)
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for place in (place for place, row in self._rows.items() if row.collidepoint(event.pos)):
                self._cursor = place
                return self._chosen()
            for place, button in enumerate(self._strength_buttons):
                self._strength = place if button.collidepoint(event.pos) else self._strength
        step = -event.y if event.type == pygame.MOUSEWHEEL else CURSOR_STEPS.get(key, 0)
        self._cursor = max(0, min(self._cursor + step, len(self._choices) - 1))
        return None

    def _chosen(self) -> Choice:
        choice = self._choices[self._cursor]
        return choice.searching(self._strengths[self._strength]) if self._strength else choice

    def _draw_strengths(self, surface: pygame.Surface, left: int) -> None:
        write(surface, "Search time", 24, DIM, 110, midleft=(left, TOP + 17))
        width, self._strength_buttons = (WIDTH - 110) // len(self._strengths), []
        for place, strength in enumerate(self._strengths):
            button = pygame.Rect(left + 116 + place * width, TOP, width - 6, 34)
            self._strength_buttons.append(button)
            _draw_button(surface, button, is_chosen=place == self._strength)
            write(surface, strength, 24, BRIGHT, width - 12, center=button.center)

    def draw(self, surface: pygame.Surface) -> None:
        (width, height), choices = surface.get_size(), self._choices
        surface.fill(BACKGROUND)
        write(surface, self._title, 38, BRIGHT, width - 2 * PAD, center=(width // 2, 46))
        searches = len(self._strengths) > 1
        keys = f"Up and Down choose, {'Left and Right set its strength, ' * searches}Enter plays, Esc quits"
        write(surface, self.fault or keys, 22, FAULT if self.fault else DIM, width, center=(width // 2, 80))
        left, top = (width - WIDTH) // 2, TOP + STRENGTHS_HEIGHT * searches
        if searches:
            self._draw_strengths(surface, left)
        fitting = max((height - top - PAD) // ROW_HEIGHT, 1)
        first = max(0, min(self._cursor - fitting // 2, len(choices) - fitting))
        ratings, self._rows = [choice.elo for choice in choices if choice.elo is not None], {}
        for place, choice in enumerate(choices[first : first + fitting], first):
            row = pygame.Rect(left, top + (place - first) * ROW_HEIGHT, WIDTH, ROW_HEIGHT - 4)
            self._rows[place] = row
            _draw_button(surface, row, is_chosen=place == self._cursor)
            name = write(surface, choice.name, 26, BRIGHT, 210, midleft=(row.left + PAD, row.centery))
            write(surface, choice.note, 20, ACCENT, 90, midleft=(name.right + 10, row.centery))
            if choice.elo is not None:
                share = (choice.elo - min(ratings)) / (max(ratings) - min(ratings) or 1)
                bar = row.left + 330, row.centery - 4, 8 + 180 * share, 8
                pygame.draw.rect(surface, ACCENT, bar, border_radius=4)
                elo = f"{round(choice.elo)} Elo"
                write(surface, elo, 22, DIM, 90, midright=(row.right - PAD, row.centery))


def _draw_button(surface: pygame.Surface, box: pygame.Rect, is_chosen: bool) -> None:
    pygame.draw.rect(surface, RAISED if is_chosen else PANEL, box, border_radius=8)
    if is_chosen:
        pygame.draw.rect(surface, ACCENT, box, 2, border_radius=8)
