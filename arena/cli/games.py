"""`arena games`."""

from contextlib import closing
from typing import Any

from arena.cli.flags import AsJson
from arena.terminal import complain, console, print_json, say, table


def games(as_json: AsJson = False) -> None:
    """List the installed games, with their options, views and bots."""
    from arena.sim.catalogue import installed_games

    described = []
    for game_id in installed_games():
        try:
            described.append(_describe(game_id))
        except Exception as error:  # one broken plug-in must not hide the rest
            complain(f"warning: {game_id} does not load: {error}")
    if as_json:
        print_json({"games": described})
        return

    out = console()
    for game in described:
        say(out, f"{game['name']} ({game['id']}): {game['summary']}\n")
        rows = []
        for key, option in game["options"].items():
            default = "none" if option["default"] is None else str(option["default"])
            rows.append((key, default, option["limits"], option["description"]))
        if rows:
            out.print(table(["option", "default", "limits", "meaning"], rows, left=range(4)))
        say(out, f"\nviews: {', '.join(game['views'])}\nbots:  {', '.join(game['bots'])}\n")
    say(out, "Any PettingZoo id (classic/connect_four-v3), gym:ID, spiel:NAME or FILE.py:NAME is a game too.")


def _describe(game_id: str) -> dict[str, Any]:
    from arena.schema import limits
    from arena.sim.catalogue import open_game, split_id
    from arena.sim.compiled.spec import CompiledSpec

    with closing(open_game(game_id)) as spec:
        game = spec.game if isinstance(spec, CompiledSpec) else None
    options = {
        key: {"default": spec.options.get(key), "limits": limits(each), "description": each.description or ""}
        for key, each in (game.options.model_fields.items() if game else ())
    }
    return {
        "name": split_id(spec.id)[0],
        "id": spec.id,
        "summary": game.summary if game else "An outside env.",
        "options": options,
        "views": list(dict.fromkeys(view for role in spec.roles for view in spec.views(role))),
        "bots": list(spec.bots),
    }
