"""Importing a thing that the user names as `path/to/file.py:name` or `module:name`."""

import hashlib
import importlib
import importlib.util
import sys
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.errors import InputError, unknown


def import_named(reference: str) -> Any:
    source, _, name = reference.rpartition(":")  # the last colon: Windows paths have one too
    try:
        module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {source}: {error}") from None
    if not hasattr(module, name):
        raise unknown(f"name in {source}:", name, [key for key in vars(module) if not key.startswith("_")])
    return getattr(module, name)


def _look_in(folder: Path) -> None:
    if str(folder) not in sys.path:
        sys.path.append(str(folder))


def _import_module(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"'{name}' is neither a .py file nor a module's name.")
    _look_in(Path.cwd())  # as `python -m` does
    return importlib.import_module(name)


def _import_file(path: Path) -> ModuleType:
    path = path.expanduser().resolve()
    name = f"arena_user_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
    spec = importlib.util.spec_from_file_location(name, path)
    if spec is None or spec.loader is None or not path.is_file():
        raise InputError(f"there is no file {path}.")
    _look_in(path.parent)  # as when Python runs a script, the file may import its neighbours
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module
