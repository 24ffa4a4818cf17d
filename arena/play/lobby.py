"""Choosing a strength from the ladder."""

from collections.abc import Sequence

import pygame

from arena.draw.picture import BACKGROUND
from arena.evaluation.resolve import is_unfinished
from arena.play.party import Choice
from arena.runs.folder import Run
from arena.runs.ladder import read_ladder
from arena.viewer.style import ACCENT, BRIGHT, DIM, PAD, PANEL, RAISED, write

TOP, ROW_HEIGHT, WIDTH = 110, 40, 620


def ladder_choices(run: Run) -> tuple[dict[str, list[Choice]], dict[str, Choice]]:
    """By role: everyone, best first; and the champion."""
    ladder, everyone, champions = read_ladder(run.database), dict[str, list[Choice]](), {}
    for each in ladder.players:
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


class Lobby:
    def __init__(self, title: str, choices: Sequence[Choice]) -> None:
        self._title, self._choices = title, choices
        self._cursor = next((place for place, choice in enumerate(choices) if choice.note), 0)
        self._rows: dict[int, pygame.Rect] = {}

    def handle(self, event: pygame.Event) -> Choice | None:
        if event.type == pygame.KEYDOWN and event.key in (pygame.K_RETURN, pygame.K_SPACE):
            return self._choices[self._cursor]
        if event.type == pygame.MOUSEBUTTONDOWN and event.button == pygame.BUTTON_LEFT:
            for place in (place for place, row in self._rows.items() if row.collidepoint(event.pos)):
                self._cursor = place
                return self._choices[place]
        steps = {pygame.K_UP: -1, pygame.K_DOWN: 1, pygame.K_PAGEUP: -10, pygame.K_PAGEDOWN: 10}
        step = (
            steps.get(event.key, 0)
            if event.type == pygame.KEYDOWN
            else -event.y
            if event.type == pygame.MOUSEWHEEL
            else 0
        )
        self._cursor = max(0, min(self._cursor + step, len(self._choices) - 1))
        return None

    def draw(self, surface: pygame.Surface) -> None:
        (width, height), choices = surface.get_size(), self._choices
        surface.fill(BACKGROUND)
        write(surface, self._title, 38, BRIGHT, width - 2 * PAD, center=(width // 2, 46))
        write(surface, "Up and Down choose, Enter plays, Esc quits", 22, DIM, width, center=(width // 2, 80))
        fitting = max((height - TOP - PAD) // ROW_HEIGHT, 1)
        first = max(0, min(self._cursor - fitting // 2, len(choices) - fitting))
        ratings, self._rows = [choice.elo for choice in choices if choice.elo is not None], {}
        for place, choice in enumerate(choices[first : first + fitting], first):
            row = self._rows[place] = pygame.Rect(
                (width - WIDTH) // 2, TOP + (place - first) * ROW_HEIGHT, WIDTH, ROW_HEIGHT - 4
            )
            pygame.draw.rect(surface, RAISED if place == self._cursor else PANEL, row, border_radius=8)
            if place == self._cursor:
                pygame.draw.rect(surface, ACCENT, row, 2, border_radius=8)
            name = write(surface, choice.name, 26, BRIGHT, 210, midleft=(row.left + PAD, row.centery))
            write(surface, choice.note, 20, ACCENT, 90, midleft=(name.right + 10, row.centery))
            if choice.elo is not None:
                share = (choice.elo - min(ratings)) / (max(ratings) - min(ratings) or 1)
                pygame.draw.rect(
                    surface, ACCENT, (row.left + 330, row.centery - 4, 8 + 180 * share, 8), border_radius=4
                )
                write(
                    surface, f"{round(choice.elo)} Elo", 22, DIM, 90, midright=(row.right - PAD, row.centery)
                )
