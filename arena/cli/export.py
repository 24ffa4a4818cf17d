"""`arena export`."""

from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from arena import outputs
from arena.cli import flags
from arena.errors import InputError
from arena.terminal import complain, console, print_json, say, table

if TYPE_CHECKING:
    from arena.nn.policy import Policy


def export(
    player: Annotated[
        str, Argument(metavar="PLAYER", help="RUN, RUN:NAME, pretrained:GAME or a policy file.")
    ],
    onnx: Annotated[Path | None, Option(metavar="FILE", help="The ONNX file to write.")] = None,
    python: Annotated[Path | None, Option(metavar="FILE.py", help="A module that needs NumPy alone.")] = None,
    agent: Annotated[
        str | None, Option(metavar="NAME", help="The seat to play, for a policy that several share.")
    ] = None,
    game: Annotated[
        str | None,
        Option("--game", metavar="GAME", help="Your own rules, so that --python carries their view."),
    ] = None,
    options: flags.GameOptions = None,
    code: flags.Code = None,
    as_json: flags.AsJson = False,
) -> None:
    """Write a policy as one file, to run without Arena."""
    if onnx is None and python is None:
        raise InputError("say what to write: --onnx FILE or --python FILE.py.")
    if python is None and (game or options):
        raise InputError("--game and --option are for the view that --python carries.")
    if python is not None and python.suffix != ".py":
        raise InputError(f"a module's name ends in .py, unlike {python}.")
    if onnx and python and onnx.resolve() == python.resolve():
        raise InputError("--onnx and --python need a file each.")
    for path, kind in ((onnx, outputs.ONNX), (python, outputs.PYTHON)):
        if path:
            outputs.require_replaceable(path, kind)
    from arena.config.load import open_named_game
    from arena.export.onnx_file import write_onnx
    from arena.nn.policy import Policy
    from arena.runs.policies import find_policy

    file, written = find_policy(player), dict[str, Any]()
    if options:  # a policy with a layout leaves at the size that they give
        with closing(
            open_named_game(game or file.card().game, flags.assignments("--option", options), [player])
        ) as spec:
            file = file.fitted(spec, file.card().role, player)
    policy = Policy.assemble(file, code or ())
    with flags.reporting(as_json):
        out = console()
        if policy.card.simulations:
            complain("The file holds the network alone. Without its search it plays less well.")
        if python:
            view = _python(policy, player, python, agent, game, options)
            written = {"python": str(python), "view": view}
            also = ", and move(position, seat) on a new_position()" if view else ""
            say(out, f"Wrote {python}, with act(observation){also}.")
        if onnx:
            inputs, results = write_onnx(policy, onnx, agent)
            written |= {"onnx": str(onnx), "inputs": inputs, "outputs": results}
            say(out, f"Wrote {onnx}\n")
            rows = [
                (kind, name, port["dtype"], f"({', '.join(map(str, port['shape']))})")
                for kind, ports in (("input", inputs), ("output", results))
                for name, port in ports.items()
            ]
            out.print(table(["", "name", "type", "shape"], rows, left=range(4)))
    if as_json:
        print_json(written)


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
