"""A training run's progress: live on a terminal, and plain lines in a pipe."""

from collections import deque
from collections.abc import Mapping

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from arena.cli.standings import ladder_table
from arena.cli.terminal import clock, say
from arena.league.progress import Status

SECONDS_A_REFRESH, SECONDS_A_LINE, SECONDS_AVERAGED = 0.25, 10.0, 10.0
SNAPSHOTS_SHOWN = 5


def profile(phases: Mapping[str, float]) -> str:
    return "  ".join(f"{phase} {own / (sum(phases.values()) or 1):.0%}" for phase, own in phases.items())


class Display:
    def __init__(self, out: Console, shows_returns: bool) -> None:
        self._out, self._shows_returns = out, shows_returns
        self._returns: dict[str, float] = {}
        self._live = Live(console=out, auto_refresh=False, transient=True) if out.is_interactive else None
        self._recent: deque[Status] = deque()
        self._shown_at = 0.0

    @property
    def saw_training(self) -> bool:
        return bool(self._recent)

    def update(self, status: Status) -> None:
        for line in status.news:
            say(self._out, line)
        recent = self._recent
        recent.append(status)
        self._returns |= {name: own["return"] for name, own in status.learners.items() if "return" in own}
        while len(recent) > 2 and status.seconds - recent[1].seconds > SECONDS_AVERAGED:
            recent.popleft()
        elapsed = status.seconds - recent[0].seconds
        if elapsed < 1 or status.seconds < self._shown_at + (
            SECONDS_A_REFRESH if self._live else SECONDS_A_LINE
        ):
            return
        self._shown_at = status.seconds
        done = min(status.share_done, 1)
        left = (1 - done) * elapsed / max(status.share_done - recent[0].share_done, 1e-12)
        speed = (status.steps - recent[0].steps) / elapsed
        line = f"{done:4.0%}  {clock(left)} left  {status.steps:,} steps  {speed:,.0f} steps/s"
        if self._shows_returns:
            line += "".join(f"  {name} return {value:.4g}" for name, value in self._returns.items())
        ladder, phases = status.ladder, profile(status.shares_since(recent[0].phases))
        if self._live:
            tables = [ladder_table(ladder, role, SNAPSHOTS_SHOWN) for role in ladder.champions]
            self._live.start()
            self._live.update(
                Group(ProgressBar(1, done, width=60), Text(f"\n{line}"), Text(f"{phases}\n", "dim"), *tables),
                refresh=True,
            )
        else:
            leaders = [player for player in ladder.players if player.name in ladder.champions.values()]
            say(
                self._out,
                "  ".join(
                    [line, *(f"{player.name} {round(player.elo)} Elo" for player in leaders), f"({phases})"]
                ),
            )

    def close(self) -> None:
        if self._live:
            self._live.stop()
