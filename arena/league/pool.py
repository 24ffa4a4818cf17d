"""The rated members of a league: its bots, its guests, and its learners' frozen snapshots."""

import itertools
from pathlib import Path

from arena.config.plan import Plan
from arena.forms.bot import BotSource
from arena.forms.onnx import ONNX
from arena.forms.source import PlayerSource
from arena.forms.stored import StoredSource
from arena.forms.table import parse_player
from arena.nn.policy import Policy, PolicyFile
from arena.runs.folder import Run
from arena.runs.ledger import Member

LineUp = tuple[int, ...]
"""A member of the pool for each role."""


class Pool:
    """A member's number is its place in the run's database. Each bot is a member once for each role."""

    def __init__(self, plan: Plan, run: Run, guests: dict[str, str]) -> None:
        """`guests` has each one's name, by its text. The pool adds to it."""
        self._plan, self._spec, self._run, self._guests = plan, plan.spec, run, guests
        self.members = run.database.members()

    def add_bots(self, bots: list[str], round_number: int) -> None:
        seats = itertools.product(bots, self._spec.roles)
        self._add([Member(f"bot:{bot}", role, "bot", None, None, round_number) for bot, role in seats])

    def add_guests(self, round_number: int) -> None:
        """Those that it lacks. A policy or an ONNX file is copied in, so that the run outlives it."""
        for text, wanted in self._plan.config.guests().items():
            taken = {name.casefold() for name in self._guests.values()}
            names = (wanted + f"#{number}" * (number > 1) for number in itertools.count(1))
            name = self._guests.setdefault(text, next(name for name in names if name.casefold() not in taken))
            if any(self.guest(name, role) is not None for role in self._spec.roles):
                continue
            for role, (source, _) in self._plan.outsiders.by_role(text, self._spec).items():
                source.keep_copy(self._run.policy_file(self._guest_name(name, role)), self._plan.code)
                self._add([Member(self._guest_name(name, role), role, "guest", None, None, round_number)])

    def available(self) -> list[int]:
        """All but the guests that the league no longer names. Those keep their results, and play no more."""
        named, members = self._plan.config.guests(), enumerate(self.members)
        return [number for number, each in members if each.kind != "guest" or self._text_of(each) in named]

    def _text_of(self, guest: Member) -> str | None:
        names = self._guests.items()
        return next((text for text, name in names if self._guest_name(name, guest.role) == guest.name), None)

    def guest(self, name: str, role: str) -> int | None:
        names = [member.name for member in self.members]
        return names.index(in_pool) if (in_pool := self._guest_name(name, role)) in names else None

    def named_guest(self, text: str, role: str) -> int | None:
        """The guest that the league file names so, if it plays that role."""
        return self.guest(self._guests[text], role)

    def guests_line_up(self, text: str) -> LineUp:
        numbers = (self.named_guest(text, role) for role in self._spec.roles)
        return self.line_up(next(number for number in numbers if number is not None))

    def _guest_name(self, name: str, role: str) -> str:
        return f"{name} ({role})" if len(self._spec.roles) > 1 else name

    def add_snapshot(self, learner: str, policy: Policy, steps: int, round_number: int) -> int:
        self._add([self._save(learner, policy, steps, round_number)])
        return len(self.members) - 1

    def show_snapshot(self, learner: str, policy: Policy, steps: int, round_number: int) -> None:
        """An interim one: on the disk and the ladder, but no member. `Run.keep_rounds` drops it."""
        self._run.database.add_members([self._save(learner, policy, steps, round_number)])

    def _save(self, learner: str, policy: Policy, steps: int, round_number: int) -> Member:
        name = f"{learner}-{len(self.snapshots(learner=learner))}"
        policy.save(self._run.policy_file(name))
        return Member(name, policy.card.role, "snapshot", learner, steps, round_number)

    def snapshots(self, role: str | None = None, learner: str | None = None) -> list[int]:
        """Oldest first."""
        return [
            number
            for number, member in enumerate(self.members)
            if member.kind == "snapshot" and role in (None, member.role) and learner in (None, member.learner)
        ]

    def number(self, name: str, role: str) -> int:
        return [(member.name, member.role) for member in self.members].index((name, role))

    def line_up(self, number: int) -> LineUp:
        """The member in its own role. In the others: the same bot or guest, or snapshots of its age."""
        member = self.members[number]

        def beside(role: str) -> int:
            if member.kind == "bot":
                return self.number(member.name, role)
            name = member.name.removesuffix(f" ({member.role})")
            if member.kind == "guest" and (itself := self.guest(name, role)) is not None:
                return itself
            ages = {other: abs(self.members[other].round - member.round) for other in self.snapshots(role)}
            return min(ages, key=lambda other: (ages[other], abs(other - number)))

        return tuple(number if role == member.role else beside(role) for role in self._spec.roles)

    def _add(self, members: list[Member]) -> None:
        self._run.database.add_members(members)
        self.members += members

    def source(self, number: int) -> tuple[str, PlayerSource]:
        """What any rank can make the member's player from, after its role."""
        member = self.members[number]
        if member.kind == "bot":
            return member.role, BotSource(member.name)
        path = self._run.policy_file(member.name)
        if member.kind == "snapshot":
            return member.role, StoredSource.of(member.name, PolicyFile.read(path))
        text = str(self._text_of(member))
        if copy := next(filter(Path.exists, (path, path.with_suffix(ONNX))), None):
            return member.role, parse_player(text).from_copy(copy, parse_player).read()
        return member.role, self._plan.outsiders.find(text, self._spec, member.role)

    def policy(self, snapshot: int) -> Policy:
        return Policy.load(self._run.policy_file(self.members[snapshot].name), self._plan.code)

    def require_sound(self) -> None:
        """A damaged policy is better found at the start than hours in."""
        for number in self.available():
            role, source = self.source(number)
            source.require_sound(self._spec, role, self._plan.code)
