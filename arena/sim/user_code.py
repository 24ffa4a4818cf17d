"""Importing a thing that the user names as `path/to/file.py:name` or `module:name`."""

import hashlib
import importlib
import importlib.util
import os
import sys
import traceback
from importlib.machinery import ModuleSpec
from itertools import takewhile
from pathlib import Path
from types import ModuleType
from typing import Any

from arena.errors import InputError, unknown

PACKAGE = Path(__file__).parents[1]
MADE_UP = "arena_user_"

_given: dict[str, type] = {}
"""Classes that were passed in from Python and cannot be imported by name, by their references."""


def reference_to(given: Any) -> Any:
    """A class as `module:name`, which `import_named` turns back into it. Anything else stays as it is."""
    if not isinstance(given, type):
        return given
    reference = f"{given.__module__}:{given.__name__}"
    if getattr(sys.modules.get(given.__module__), given.__name__, None) is given:
        _given.pop(reference, None)
    else:
        _given[reference] = given
    return reference


def is_only_here(reference: str) -> bool:
    """Whether another process could not import it."""
    return reference in _given or reference.startswith(("__main__:", MADE_UP))


def import_named(reference: str) -> Any:
    """A file is run afresh each time, so each thing that comes from it has globals of its own."""
    if reference in _given:
        return _given[reference]
    source, _, name = reference.rpartition(":")  # the last colon: Windows paths have one too
    try:
        module = _import_file(Path(source)) if source.endswith(".py") else _import_module(source)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {source}: {error}") from None
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"cannot import {source}:\n{users_traceback(error)}") from None
    if not hasattr(module, name):
        raise unknown(f"name in {source}:", name, [key for key in vars(module) if not key.startswith("_")])
    return getattr(module, name)


def users_traceback(error: Exception) -> str:
    """Without Arena's frames, unless there are no others."""
    frames = traceback.extract_tb(error.__traceback__)
    theirs = [frame for frame in frames if not frame.filename.startswith((f"{PACKAGE}{os.sep}", "<frozen"))]
    lines = [*traceback.format_list(theirs or frames), *traceback.format_exception_only(error)]
    return "Traceback (most recent call last):\n" + "".join(lines).rstrip()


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
    if not path.is_file():
        raise InputError(f"there is no file {path}.")
    _look_in(path.parent)  # as when Python runs a script, the file may import its neighbours
    name = f"{_package_of(path.parent)}.{_unique_name(path)}"
    spec = importlib.util.spec_from_file_location(name, path)
    assert spec is not None and spec.loader is not None
    module = sys.modules[name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _package_of(folder: Path) -> str:
    """The name that a file's relative imports start from: its package's own, or else one that is made up."""
    packages = list(takewhile(lambda parent: (parent / "__init__.py").is_file(), (folder, *folder.parents)))
    root = (packages or [folder])[-1]
    names = folder.relative_to(root.parent).parts
    if not (names and all(name.isidentifier() for name in names)):
        return _namespace(folder)
    if packages:
        _look_in(root.parent)
        found = importlib.util.find_spec(root.name)
        if found and found.origin and Path(found.origin).resolve().parent == root:
            return ".".join(names)
    return ".".join([_namespace(root.parent), *names])


def _namespace(folder: Path) -> str:
    spec = ModuleSpec(_unique_name(folder), None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    sys.modules.setdefault(spec.name, importlib.util.module_from_spec(spec))
    return spec.name


def _unique_name(path: Path) -> str:
    return f"{MADE_UP}{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
