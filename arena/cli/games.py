"""`arena games`."""

from typing import Any

from arena.cli.flags import AsJson
from arena.cli.terminal import complain, console, print_json, say, table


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
        rows = [
            (
                key,
                "none" if own["default"] is None else str(own["default"]),
                own["limits"],
                own["description"],
            )
            for key, own in game["options"].items()
        ]
        if rows:
            out.print(table(["option", "default", "limits", "meaning"], rows, left=range(4)))
        say(out, f"\nviews: {', '.join(game['views'])}\nbots:  {', '.join(game['bots'])}\n")


def _describe(game_id: str) -> dict[str, Any]:
    from arena.schema import limits
    from arena.sim.catalogue import open_game

    setup = open_game(game_id)
    options = {
        key: {
            "default": setup.options.get(key),
            "limits": limits(field),
            "description": field.description or "",
        }
        for key, field in setup.game.options.model_fields.items()
    }
    return {
        "name": setup.game.name,
        "id": setup.id,
        "summary": setup.game.summary,
        "options": options,
        "views": list(setup.rules.views),
        "bots": list(setup.bots),
    }
