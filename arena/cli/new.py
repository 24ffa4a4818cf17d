"""`arena new`."""

import keyword
import re
import sys
from importlib.resources import files
from pathlib import Path
from string import Template
from typing import Annotated

from typer import Argument

from arena.cli.flags import AsJson
from arena.errors import InputError
from arena.terminal import command_line, console, print_json, say

FILES = {
    "game": "$module.py",
    "league": "league.toml",
    "test": "test_$module.py",
    "project": "pyproject.toml",
}
TAKEN = {"arena", "gymnasium", "numba", "numpy", "pettingzoo", "pydantic", "pygame", "torch", "game", "rules"}


def new(
    folder: Annotated[Path, Argument(metavar="NAME", help="The game's name, and the folder to write it in.")],
    as_json: AsJson = False,
) -> None:
    """Write a small compiled game, with a league file and a test, to make your own from."""
    module = folder.name.lower().replace("-", "_")
    if not re.fullmatch(r"[a-z][a-z0-9_]{0,39}", module):
        raise InputError(
            f"'{folder.name}' cannot name a game. Use letters, digits, - and _, and begin with a letter."
        )
    if keyword.iskeyword(module) or module in sys.stdlib_module_names or module in TAKEN:
        raise InputError(f"Python already has a use for the name '{module}'. Try {module}_game.")
    if folder.exists() and (folder.is_file() or any(folder.iterdir())):
        raise InputError(f"{folder} is there already. Choose another name.")
    folder.mkdir(parents=True, exist_ok=True)
    written = []
    for template, name in FILES.items():
        text = (files("arena.cli") / "starter" / f"{template}.txt").read_text(encoding="utf-8")
        written.append(folder / Template(name).substitute(module=module))
        written[-1].write_text(Template(text).substitute(module=module), encoding="utf-8")
    if as_json:
        print_json({"game": f"{written[0]}:game", "files": list(map(str, written))})
        return
    out = console()
    say(out, f"Wrote {', '.join(path.name for path in written)} in {folder}\n\nNext:")
    for words in (
        ["arena", "check", f"{written[0]}:game"],
        ["arena", "league", written[1]],
        ["pytest", folder],
    ):
        say(out, f"  {command_line(*words)}")
