"""`arena export`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from arena import outputs
from arena.cli import flags
from arena.errors import InputError
from arena.files import write_whole
from arena.terminal import complain, console, print_json, say, table

if TYPE_CHECKING:
    from arena.nn.policy import Policy

KINDS = {"html": outputs.PAGE, "js": outputs.SCRIPT, "python": outputs.PYTHON, "onnx": outputs.ONNX}


def export(
    player: Annotated[
        str,
        Argument(
            metavar="PLAYER",
            help="RUN, RUN:NAME, pretrained:GAME or a policy file. For --html and --js, a bot or search too.",
        ),
    ],
    html: Annotated[Path | None, Option(metavar="FILE", help="A page on which anyone can play it.")] = None,
    js: Annotated[
        Path | None, Option(metavar="FILE", help="The same with no page, for Node or a script.")
    ] = None,
    max_size: Annotated[
        int | None,
        Option(metavar="CHARACTERS", min=1, help="Pack --html or --js into so many, rounding its weights."),
    ] = None,
    python: Annotated[Path | None, Option(metavar="FILE.py", help="A module that needs NumPy alone.")] = None,
    onnx: Annotated[Path | None, Option(metavar="FILE", help="The ONNX file to write.")] = None,
    agent: Annotated[
        str | None, Option(metavar="NAME", help="The seat to play, for a policy that several share.")
    ] = None,
    game: Annotated[
        str | None, Option("--game", metavar="GAME", help="Your own rules, for the file to carry.")
    ] = None,
    options: flags.GameOptions = None,
    code: flags.Code = None,
    as_json: flags.AsJson = False,
) -> None:
    """Write a player as one file, to run without Arena."""
    paths = {kind: path for kind, path in zip(KINDS, (html, js, python, onnx), strict=True) if path}
    if not paths:
        raise InputError("say what to write: --html FILE, --js FILE, --python FILE.py or --onnx FILE.")
    if paths.keys() == {"onnx"} and (game or options):
        raise InputError("an ONNX file carries no rules. Leave out --game and --option.")
    if max_size and not (html or js):
        raise InputError("--max-size is for --html and --js.")
    if agent and not (python or onnx):
        raise InputError("--agent is for --python and --onnx. The other files play every seat.")
    if python is not None and python.suffix != ".py":
        raise InputError(f"a module's name ends in .py, unlike {python}.")
    if len({path.resolve() for path in paths.values()}) < len(paths):
        raise InputError(f"{' and '.join(f'--{kind}' for kind in paths)} need a file each.")
    for kind, path in paths.items():
        outputs.require_replaceable(path, KINDS[kind])
    written: dict[str, Any] = {}
    with flags.reporting(as_json):
        policy = _policy(player, game, options, code) if python or onnx else None
        if html or js:
            with_rules = {kind: path for kind, path in paths.items() if kind in ("html", "js")}
            written |= _with_its_game(player, with_rules, game, options, max_size)
        if policy and policy.card.simulations:
            complain(
                "A Python or ONNX file holds the network alone, and plays less well. --js carries its search."
            )
        if policy and python:
            view = _python(policy, player, python, agent, game, options)
            written |= {"python": str(python), "view": view}
            also = ", and move(position, seat) on a new_position()" if view else ""
            say(console(), f"Wrote {python}, with act(observation){also}.")
        if policy and onnx:
            written |= _onnx(policy, onnx, agent)
    if as_json:
        print_json(written)


def _with_its_game(
    player: str, paths: dict[str, Path], game: str | None, options: list[str] | None, limit: int | None
) -> dict[str, Any]:
    from arena.config.load import open_named_game
    from arena.web.export import export, exported, game_of

    with closing(
        open_named_game(game or game_of(player), flags.assignments("--option", options), [player])
    ) as spec:
        files = export(spec, exported(spec, player), list(paths), limit)
    written: dict[str, Any] = {"characters": {}, "cost": {}}
    for kind, (text, cost) in files.items():
        write_whole(paths[kind], text.encode())
        written[kind], written["characters"][kind] = str(paths[kind]), len(text)
        written["cost"][kind] = cost and cost._asdict()
        say(console(), f"Wrote {paths[kind]}, of {len(text):,} characters.")
        if limit:
            say(console(), cost.in_words() if cost else "Nothing had to be rounded, so that cost no score.")
    return written


def _policy(player: str, game: str | None, options: list[str] | None, code: list[str] | None) -> "Policy":
    from arena.config.load import open_named_game
    from arena.nn.policy import Policy
    from arena.runs.policies import find_policy

    file = find_policy(player)
    if options:  # a policy with a layout leaves at the size that they give
        with closing(
            open_named_game(game or file.card().game, flags.assignments("--option", options), [player])
        ) as spec:
            file = file.fitted(spec, file.card().role, player)
    return Policy.assemble(file, code or ())


def _onnx(policy: "Policy", path: Path, agent: str | None) -> dict[str, Any]:
    from arena.export.onnx_file import write_onnx

    inputs, results = write_onnx(policy, path, agent)
    say(console(), f"Wrote {path}\n")
    rows = [
        (kind, name, port["dtype"], f"({', '.join(map(str, port['shape']))})")
        for kind, ports in (("input", inputs), ("output", results))
        for name, port in ports.items()
    ]
    console().print(table(["", "name", "type", "shape"], rows, left=range(4)))
    return {"onnx": str(path), "inputs": inputs, "outputs": results}


def _python(
    policy: "Policy", player: str, path: Path, agent: str | None, game: str | None, options: list[str] | None
) -> str | None:
    """Write the module, and return the name of the view that it carries, if any."""
    from arena.config.load import open_named_game
    from arena.export.python_file import write_python
    from arena.sim.catalogue import installed_games
    from arena.sim.compiled.spec import CompiledSpec

    card = policy.card
    if game is None and card.game not in installed_games():
        write_python(policy, path, None, agent)
        if ":" not in card.game and "/" not in card.game:
            complain(f"To carry the view too, name the rules of {card.game}: --game FILE.py:NAME")
        return None
    spec = open_named_game(game or card.game, flags.assignments("--option", options), [player])
    with closing(spec):
        card.require_fit(spec, card.role, player)
        rules = spec if isinstance(spec, CompiledSpec) else None
        obstacle = write_python(policy, path, rules, agent)
    if obstacle:
        complain(f"The file lacks the view {card.view}: {obstacle}.")
    return card.view if rules and not obstacle else None
