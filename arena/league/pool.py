"""The rated members of a league: its bots, its guests, and its learners' frozen snapshots."""

from collections.abc import Sequence

from arena.nn.policy import Policy, PolicyFile
from arena.runs.folder import Run
from arena.runs.ledger import Member
from arena.sim.spec import GameSpec

LineUp = tuple[int, ...]
"""A member of the pool for each role."""


class Pool:
    """A member's number is its place in the run's database. Each bot is a member once for each role."""

    def __init__(self, spec: GameSpec, run: Run) -> None:
        self._spec, self._run = spec, run
        self.members = run.database.members()

    def add_bots(self, bots: list[str], round_number: int) -> None:
        roles = self._spec.roles
        self._add(
            [Member(f"bot:{bot}", role, "bot", None, None, round_number) for bot in bots for role in roles]
        )

    def add_guest(self, name: str, role: str, policy: Policy) -> None:
        policy.save(self._run.policy_file(self._guest_name(name, role)))
        self._add([Member(self._guest_name(name, role), role, "guest", None, None, 0)])

    def guest(self, name: str, role: str) -> int | None:
        names = [member.name for member in self.members]
        return names.index(in_pool) if (in_pool := self._guest_name(name, role)) in names else None

    def _guest_name(self, name: str, role: str) -> str:
        return f"{name} ({role})" if len(self._spec.roles) > 1 else name

    def add_snapshot(self, learner: str, policy: Policy, steps: int, round_number: int) -> int:
        name = f"{learner}-{len(self.snapshots(learner=learner))}"
        policy.save(self._run.policy_file(name))
        self._add([Member(name, policy.card.role, "snapshot", learner, steps, round_number)])
        return len(self.members) - 1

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
        """The member in its own role. In the others: the same bot, or the snapshots nearest to it in age."""
        member = self.members[number]

        def beside(role: str) -> int:
            if member.kind == "bot":
                return self.number(member.name, role)
            snapshots = self.snapshots(role)
            return min(
                snapshots,
                key=lambda other: (abs(self.members[other].round - member.round), abs(other - number)),
            )

        return tuple(number if role == member.role else beside(role) for role in self._spec.roles)

    def _add(self, members: list[Member]) -> None:
        self._run.database.add_members(members)
        self.members += members

    def source(self, number: int) -> tuple[str, str | PolicyFile]:
        """What any rank can make the member's player from: its role, and a bot's name or a policy."""
        member = self.members[number]
        if member.kind == "bot":
            return member.role, member.name.removeprefix("bot:")
        return member.role, PolicyFile.read(self._run.policy_file(member.name))

    def require_sound(self, code: Sequence[str]) -> None:
        """A damaged policy is better found at the start than hours in."""
        for member in (each for each in self.members if each.kind != "bot"):
            policy = Policy.load(self._run.policy_file(member.name), code)
            policy.require_fit(self._spec, member.role, member.name)
