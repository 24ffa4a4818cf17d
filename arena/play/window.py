"""The window that people play in: the lobby, and then match after match."""

import math
from collections.abc import Sequence
from contextlib import closing

import pygame

from arena.draw.picture import BACKGROUND
from arena.draw.screen import Screen
from arena.errors import InputError
from arena.play.lobby import Lobby
from arena.play.party import Choice, Party
from arena.play.seat_view import InWords
from arena.play.table import Table
from arena.viewer.scene import Scene
from arena.viewer.style import BRIGHT, DIM, FPS, PAD, notice, seat_colours, write
from arena.viewer.summary import verdict

SIZE, FOOTER_HEIGHT = (900, 820), 86
MOVES_HEIGHT, MOVES_SHOWN = 26, 4
GETTING_READY = "Getting ready. A game's very first match takes a while, to compile its rules."
SECONDS_MARKED = 1.5  # to show each person their place
SECONDS_DEAF = 0.5  # after an ending, so that a late key starts no new match


class PlayWindow:
    def __init__(self, party: Party, lobby: Lobby | None, choices: Sequence[Choice]) -> None:
        """With a lobby it begins there, and otherwise with the `choices`."""
        self._party, self._lobby, self._choices = party, lobby, choices
        self.table: Table | None = None
        self._scene: Scene | None = None
        self._paused, self._seconds = False, 0.0
        self._hint: tuple[tuple[int, int], str] | None = None
        """The moment that it is for, and the action's name."""
        if lobby is None:
            self._begin()
        self.screen, self.open = Screen("Arena", SIZE, resizable=True), True

    def run(self) -> None:
        with closing(self.screen):
            try:
                while self.open:
                    for event in pygame.event.get():
                        self.handle(event)
                    self.draw()
                    self.advance(min(self.screen.show(None, FPS), 0.25))
            finally:
                self._leave()

    def handle(self, event: pygame.Event) -> None:
        table, key = self.table, event.key if event.type == pygame.KEYDOWN else None
        if event.type == pygame.QUIT or (key == pygame.K_ESCAPE and not (table and self._lobby)):
            self.open = False
        elif key == pygame.K_ESCAPE:
            self._leave()
        elif table is None:
            if self._lobby and (choice := self._lobby.handle(event)):
                self._choose(self._lobby, choice)
        elif table.is_covered:
            table.is_covered = event.type not in (pygame.KEYDOWN, pygame.MOUSEBUTTONDOWN)
        elif any(person.handle(event) for person in dict.fromkeys([*table.awaited, *table.people])):
            pass
        elif key == pygame.K_BACKSPACE:
            table.take_back()
            self._paused, self._hint = self._party.spec.controls is not None, None
        elif table.recording.over:
            if key in (pygame.K_RETURN, pygame.K_SPACE) and self._seconds >= SECONDS_DEAF:
                self._begin()
        elif key == pygame.K_TAB:
            self._give_hint(table)
        elif key is not None and self._party.spec.controls:
            self._paused = key == pygame.K_p and not self._paused

    def _choose(self, lobby: Lobby, choice: Choice) -> None:
        self._choices, lobby.fault = [choice], ""
        self.screen.show(notice(self.screen.surface.get_size(), GETTING_READY, DIM), 0)
        try:
            self._begin()
        except InputError as error:  # such as a search that this player cannot guide
            lobby.fault = str(error)

    def _give_hint(self, table: Table) -> None:
        moving = [person for person in (*table.awaited, *table.people) if table.sim.acting[0, person.seat]]
        moving = [person for person in moving if person.seat == table.viewer or not table.view.is_private]
        if moving and self._party.can_search:
            person, spec = moving[0], self._party.spec
            action = table.ask(self._party.adviser(person.seat), person)
            person.suggest(action)
            self._hint = self._moment(table), table.sim.action_names(person.seat, [action])[0]
            self._paused = spec.controls is not None

    @staticmethod
    def _moment(table: Table) -> tuple[int, int]:
        """The tick, and the seat whose private picture is shown."""
        return int(table.sim.ticks[0]), table.viewer * table.view.is_private

    def advance(self, seconds: float) -> None:
        table = self.table
        if table is None or self._paused:
            return
        was_over = table.recording.over
        self._seconds += seconds
        table.advance(seconds)
        if table.recording.over and not was_over:
            self._party.keep(table)
            self._seconds = 0.0

    def draw(self) -> None:
        surface, table = self.screen.surface, self.table
        if table is None:
            assert self._lobby is not None
            self._lobby.draw(surface)
            self.screen.name("Arena: choose a player")
            return
        width, height = surface.get_size()
        asking = max(person.height(width) for person in table.people)
        in_words = isinstance(table.view, InWords)
        below = asking + MOVES_HEIGHT * bool(table.view.note if in_words else table.view.is_private)
        size = width, max(height - FOOTER_HEIGHT - below, 50)
        if self._scene is None or self._scene.size != size:
            header = self._party.header(table).model_copy(update={"canvas": table.view.canvas})
            self._scene = Scene(header, size, table.shown)
        state = self._state(table)
        surface.fill(BACKGROUND)
        surface.blit(self._scene.picture(table.shapes(), state, stressed=True), (0, 0))
        self._mark_people(surface, table, self._scene.board)
        if below > asking and not table.is_covered:
            line = table.view.note if in_words else "    ".join(table.moves(table.viewer)[-MOVES_SHOWN:])
            write(surface, line, 22, DIM, width - 2 * PAD, midtop=(width // 2, size[1]))
        for person in [] if table.is_covered else table.awaited[:1]:
            person.draw(surface, pygame.Rect(0, size[1] + below - asking, width, asking), self._scene.board)
        self._draw_footer(surface, table)
        self.screen.name(f"Arena: {state}")

    def _draw_footer(self, surface: pygame.Surface, table: Table) -> None:
        (width, height), party = surface.get_size(), self._party
        for place, (seat, (name, _)) in enumerate(party.pads.items(), start=1):
            side = f"{'You are' if len(party.pads) == 1 else f'{name}:'} {party.spec.seats[seat].name}"
            middle = width * place // (len(party.pads) + 1), height - 70
            write(surface, side, 26, seat_colours(party.spec.teams)[seat], width // 3, center=middle)
        instructions = table.people[0].instructions(alone=len(table.people) == 1)
        write(surface, instructions, 22, BRIGHT, width - 2 * PAD, center=(width // 2, height - 44))
        leaving = "Esc chooses another player" if self._lobby else "Esc quits"
        others = [*["P pauses"] * bool(party.spec.controls), *["Tab gives a hint"] * party.can_search]
        others += ["Backspace takes a move back", leaving]
        write(surface, "    ".join(others), 20, DIM, width, center=(width // 2, height - 18))

    def _state(self, table: Table) -> str:
        if table.recording.over:
            return f"{verdict(self._party.header(table)).replace('you wins', 'You win')}. Enter plays again"
        if table.is_covered:
            return f"For the eyes of {self._party.spec.seats[table.viewer].name} alone. Press a key"
        if self._hint and self._hint[0] == self._moment(table):
            return f"Hint: {self._hint[1]}"
        if self._paused:
            return "Press a key to go on" if table.sim.ticks[0] else "Press a key to start"
        if table.awaited:
            name, _ = self._party.pads[table.awaited[0].seat]
            return "Your move" if len(table.people) == 1 else f"{name} to move"
        return "Playing"

    def _mark_people(self, surface: pygame.Surface, table: Table, board: pygame.Rect) -> None:
        spec = table.sim.spec
        if not (spec.controls and spec.controls.where and spec.canvas) or table.recording.over:
            return
        for person in table.people if self._paused or self._seconds < SECONDS_MARKED else table.awaited:
            place = pygame.Vector2(spec.controls.where(table.sim.record(0), person.seat))
            centre = board.topleft + place * (board.width / spec.canvas[0])
            radius = 32 + 3 * math.sin(pygame.time.get_ticks() / 150)
            pygame.draw.aacircle(surface, BRIGHT, centre, radius, 3)
            name = self._party.pads[person.seat][0]
            write(
                surface,
                name,
                26,
                seat_colours(spec.teams)[person.seat],
                100,
                center=(centre.x, centre.y - 50),
            )

    def _begin(self) -> None:
        self._leave()
        self.table = self._party.sit_down(self._choices)
        self._scene = self._hint = None
        self._paused, self._seconds = self._party.spec.controls is not None, 0.0

    def _leave(self) -> None:
        if self.table:
            self.table.close()
        self.table = None
