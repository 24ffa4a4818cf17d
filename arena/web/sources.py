"""The files in static/, and data that is safe to put among them."""

import json
import re
from importlib.resources import files
from typing import Any


def static(*names: str, tightly: bool = False) -> str:
    """Their text, end to end. Taken `tightly`, it has no comments or indentation."""
    text = "\n".join(
        files("arena.web").joinpath("static", name).read_text(encoding="utf-8") for name in names
    )
    return re.sub(r"(?m)^\s*(//.*\n\s*)*| // .*$", "", text) if tightly else text


def literal(value: Any) -> str:
    """As ASCII JavaScript, which no text in it can turn into a page's tag."""
    return json.dumps(value, separators=(",", ":")).replace("<", "\\u003c")
