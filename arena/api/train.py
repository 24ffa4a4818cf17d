"""`arena.train` and `arena.exploit`."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, closing, contextmanager
from pathlib import Path
from typing import Any
from warnings import warn

from rich.console import Console

from arena.api.arguments import Player, listed, require_named, whole_number
from arena.config.load import LeagueFile, find_league, is_a_league, open_named_game, ready_league
from arena.errors import InputError, ResultWarning
from arena.evaluation.diagnosis import NO_PROGRESS
from arena.evaluation.exploitability import Exploitability, exploitability
from arena.files import PathText
from arena.forms.table import parse_player
from arena.league.callbacks import Callback, require_callback
from arena.league.display import Display
from arena.league.exploit import Exploit, Exploitation
from arena.league.follower import follow_if_launched
from arena.league.launch import RUNS_FOLDER, Launch
from arena.league.progress import TrainingResult
from arena.runs.folder import Run
from arena.schema import plain
from arena.terminal import console, say
from arena.user_code.references import references

EXPLOIT_TIME = "60s"


def train(
    league: PathText | Mapping[str, Any] | None = None,
    *,
    game: Any = None,
    out: PathText | None = None,
    resume: PathText | None = None,
    time: float | str | None = None,
    steps: int | str | None = None,
    seed: int | None = None,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    code: Any = None,
    callbacks: Sequence[Callback] = (),
    progress: bool | None = None,
) -> TrainingResult:
    """Train a league, as `arena league` does, and return its ladder.

    `options` are the game's. `overrides` are league-file keys, dotted, as for `--set`. `code` names the
    classes, functions and programs of your own that a stored run or policy needs. `progress` shows by
    default in a terminal or a notebook.
    """
    callbacks = [require_callback(callback, "each of the callbacks") for callback in callbacks]
    budget: dict[str, Any] = {"time": time, "steps": steps, "seed": seed, "device": device}
    with references(league, game, overrides or {}, listed(code)) as (named, game, changes, code):
        if result := follow_if_launched():
            return result
        with closing(Launch.of(named, game, out, resume, options or {}, changes, code, **budget)) as launch:
            lines = [launch.describe(), *launch.plan.spec.describe(), *launch.plan.remarks]
            with displayed(progress, lines, not launch.plan.spec.head_to_head) as shown:
                for fault in launch.prepare():
                    warn(fault, stacklevel=2)
                result = launch.train([*shown, *callbacks])
    for finding in (line for line in result.findings if line.startswith(NO_PROGRESS)):
        warn(finding, stacklevel=2)
    return result


def exploit(
    game: Any,
    player: Player,
    *,
    time: float | str | None = None,
    steps: int | str | None = None,
    matches: int | None = None,
    out: PathText | None = None,
    seed: int = 0,
    device: str | None = None,
    options: Mapping[str, Any] | None = None,
    overrides: Mapping[str, Any] | None = None,
    greedy: bool = False,
    exact: bool = False,
    code: Any = None,
    progress: bool | Console | None = None,
) -> Exploitation | Exploitability | None:
    """Train a best response to a frozen player. Under torchrun, only the leader gets the result.

    With `exact`, it works the best response out instead, by walking the game's whole tree.
    """
    if exact:
        if any(value is not None for value in (time, steps, matches, out, device)) or overrides:
            raise InputError("an exact answer trains nothing. Give it only options, greedy and code.")
        with references(game, player, listed(code)) as (game, text, code):
            game, text = require_named("game", game), require_named("player", text)
            with closing(open_named_game(game, plain(options or {}), [text])) as spec:
                return exploitability(spec, text, greedy, code)
    matches = None if matches is None else whole_number("matches", matches, 1, 10_000_000)
    time = time or (None if steps else EXPLOIT_TIME)
    run_keys = {"time": time, "steps": steps, "seed": seed, "device": device}
    with ExitStack() as stack:
        game, text, keys, code = stack.enter_context(references(game, player, overrides or {}, listed(code)))
        if follow_if_launched():
            return None
        game, text = require_named("game", game), require_named("player", text)
        keys |= {f"run.{key}": value for key, value in run_keys.items() if value is not None}
        keys = plain(keys | {f"game.options.{key}": value for key, value in (options or {}).items()})
        if is_a_league(game):
            file = LeagueFile.read(find_league(game), keys)
        else:
            file = LeagueFile.read(ready_league(game), keys | {"game.id": game})
        if out is not None:
            Run(Path(out).expanduser()).require_vacant()
        spec = stack.enter_context(closing(open_named_game(game, plain(options or {}), [text])))
        attack = stack.enter_context(closing(Exploit(file, spec, text, greedy, code, keys)))
        folder = Run.numbered(RUNS_FOLDER, "exploit") if out is None else Run(Path(out).expanduser())
        task = f"Training a best response to {parse_player(text).label}, in {spec.with_options()}."
        with displayed(progress, [attack.launch.describe(), *spec.describe(), task], True) as shown:
            found = attack.run(folder, matches, shown)
    if found.failed:
        warn(found.failure(), ResultWarning, stacklevel=2)
    return found


@contextmanager
def displayed(
    progress: bool | Console | None, lines: Sequence[str], shows_returns: bool
) -> Iterator[list[Callback]]:
    """By default, only in a terminal or a notebook."""
    terminal = progress if isinstance(progress, Console) else console(stderr=True)
    if not (terminal.is_terminal or terminal.is_jupyter if progress is None else progress):
        yield []
        return
    for line in lines:
        say(terminal, line)
    with closing(Display(terminal, shows_returns)) as display:
        yield [display]
