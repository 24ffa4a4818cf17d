"""A training run's progress: live on a terminal, one line in a notebook, and plain lines in a pipe."""

from collections import deque
from collections.abc import Mapping

from rich.console import Console, Group
from rich.live import Live
from rich.progress_bar import ProgressBar
from rich.text import Text

from arena.evaluation.standings import ladder_table
from arena.league.callbacks import Callback, Status
from arena.terminal import clock, printable, say

SECONDS_A_REFRESH, SECONDS_A_LINE, SECONDS_AVERAGED = 0.25, 10.0, 10.0
SECONDS_MEASURED = 1.0  # before the first speed is shown
SNAPSHOTS_SHOWN = 5


def profile(phases: Mapping[str, float]) -> str:
    total = sum(phases.values()) or 1
    return "  ".join(f"{phase} {seconds / total:.0%}" for phase, seconds in phases.items())


class Display(Callback):
    def __init__(self, out: Console, shows_returns: bool) -> None:
        self._out, self._shows_returns = out, shows_returns
        self._returns: dict[str, float] = {}
        on_a_terminal = out.is_interactive and not out.is_jupyter
        self._live = Live(console=out, auto_refresh=False, transient=True) if on_a_terminal else None
        self._recent: deque[Status] = deque()
        self._shown_at, self._widest = 0.0, 1

    @property
    def saw_training(self) -> bool:
        return bool(self._recent)

    def on_update(self, status: Status) -> None:
        for line in status.news:
            say(self._out, line)
        recent = self._recent
        recent.append(status)
        self._returns |= {name: its["return"] for name, its in status.learners.items() if "return" in its}
        while len(recent) > 2 and status.seconds - recent[1].seconds > SECONDS_AVERAGED:
            recent.popleft()
        elapsed = status.seconds - recent[0].seconds
        gap = SECONDS_A_REFRESH if self._live or self._out.is_jupyter else SECONDS_A_LINE
        if elapsed <= SECONDS_MEASURED or status.seconds < self._shown_at + gap:
            return
        self._shown_at = status.seconds
        done = min(status.share_done, 1)
        left = (1 - done) * elapsed / max(status.share_done - recent[0].share_done, 1e-12)
        speed = (status.steps - recent[0].steps) / elapsed
        line = f"{done:4.0%}  {clock(left)} left  {status.steps:,} steps  {speed:,.0f} steps/s"
        if self._shows_returns:
            line += "".join(f"  {name} return {value:.4g}" for name, value in self._returns.items())
        ladder, phases = status.ladder, profile(status.shares_since(recent[0].phases))
        rated = [player for player in ladder.players if player.matches]
        if self._live:
            tables = [ladder_table(ladder, role, SNAPSHOTS_SHOWN) for role in ladder.champions if rated]
            self._live.start()
            heading = ProgressBar(1, done, width=60), Text(f"\n{line}"), Text(f"{phases}\n", "dim")
            self._live.update(Group(*heading, *tables), refresh=True)
            return
        leaders = [player for player in rated if player.name in ladder.champions.values()]
        line = "  ".join([line, *(f"{player.name} {round(player.elo)} Elo" for player in leaders)])
        if self._out.is_jupyter:  # Rich's live display would need widgets there
            print(f"\r{printable(line):{self._widest}}", end="", flush=True)
            self._widest = max(self._widest, len(line))
        else:
            say(self._out, f"{line}  ({phases})")

    def close(self) -> None:
        if self._live:
            self._live.stop()
        elif self._widest > 1:
            print()
