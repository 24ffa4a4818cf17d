"""Importing what a user names as `path/to/file.py:name` or `module:name`."""

import hashlib
import importlib
import importlib.util
import itertools
import linecache
import os
import sys
import threading
import traceback
from contextlib import ExitStack
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from arena.errors import InputError, Terminated, summary, unknown
from arena.user_code.pickling import dumps
from arena.user_code.references import FROM_PYTHON, given_objects, is_only_here
from arena.user_code.scope import MADE_UP, Loader, Scope, scoped_modules

PACKAGE = Path(__file__).parents[1]

_scopes: dict[tuple[Path, ...], Scope] = {}
"""By their folders. Each is used again until one of its modules is edited."""
_refreshing = threading.Lock()  # Python's caches cannot be cleared by two threads at once


def import_named(reference: str, own_state: bool = False) -> Any:
    """A file is run afresh each time. With `own_state`, so are the modules beside it that it imports."""
    if reference in given_objects():
        return given_objects()[reference]
    source, _, name = reference.removeprefix(FROM_PYTHON).rpartition(":")  # Windows paths have a colon too
    try:
        module = _import_file(Path(source), own_state) if source.endswith(".py") else _import_module(source)
    except (ImportError, SyntaxError) as error:
        raise InputError(f"cannot import {source}: {error}") from None
    except (InputError, Terminated):
        raise
    except (Exception, SystemExit) as error:
        raise InputError(f"cannot import {source}:\n{users_traceback(error)}") from None
    if not hasattr(module, name):
        raise unknown(f"name in {source}:", name, [key for key in vars(module) if not key.startswith("_")])
    return getattr(module, name)


def import_copy(reference: str, found: Any) -> Any:
    """Another of what `import_named` has `found`, with state of its own."""
    source, _, name = reference.removeprefix(FROM_PYTHON).rpartition(":")
    if not is_only_here(reference):
        file = source if source.endswith(".py") else _import_module(source).__file__
        return import_named(f"{file}:{name}", own_state=True)
    try:
        return cloudpickle.loads(dumps(found))
    except Exception as error:  # each kind of object that cannot be copied raises its own
        raise InputError(
            f"{name} may keep state, so each seat needs a copy of it, and none can be made "
            f"({summary(error)}). Give a class, of which each seat gets an instance."
        ) from None


def pickled(thing: Any) -> bytes:
    """For another process of this program, which cannot import a file by the name that was made up for it."""
    with ExitStack() as stack:
        for module in scoped_modules():
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return dumps(thing)


def users_frames(error: BaseException) -> list[traceback.FrameSummary]:
    others = (f"{PACKAGE}{os.sep}", "<frozen")
    return [
        frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith(others)
    ]


def users_traceback(error: BaseException) -> str:
    """Without Arena's frames, unless there are no others."""
    frames = users_frames(error) or traceback.extract_tb(error.__traceback__)
    lines = [*traceback.format_list(frames), *traceback.format_exception_only(error)]
    return "Traceback (most recent call last):\n" + "".join(lines).rstrip()


def _import_module(name: str) -> ModuleType:
    if not all(part.isidentifier() for part in name.split(".")):
        raise InputError(f"'{name}' is neither a .py file nor a module's name.")
    with _scope_of((Path.cwd(),), own_state=False).entered():  # as `python -m` does
        return importlib.import_module(name)


def _import_file(path: Path, own_state: bool) -> ModuleType:
    """As when Python runs a script, the file may import its neighbours."""
    path = path.expanduser().resolve()
    if not path.is_file():
        raise InputError(f"there is no file {path}.")
    packages = list(itertools.takewhile(lambda folder: (folder / "__init__.py").is_file(), path.parents))
    scope = _scope_of((path.parent, *(root.parent for root in packages[-1:])), own_state)
    with scope.entered():
        name = f"{_package_name(path.parent, packages, scope)}.{_unique_name(path)}"
        loader = Loader(name, str(path))
        spec = importlib.util.spec_from_file_location(name, path, loader=loader)
        assert spec is not None
        scope.add(module := importlib.util.module_from_spec(spec))
        loader.exec_module(module)
    return module


def _scope_of(folders: tuple[Path, ...], own_state: bool) -> Scope:
    with _refreshing:
        importlib.invalidate_caches()
        linecache.checkcache()
    if own_state:
        return Scope(folders)
    if folders not in _scopes or _scopes[folders].is_stale():
        _scopes[folders] = Scope(folders)
    return _scopes[folders]


def _package_name(folder: Path, packages: list[Path], scope: Scope) -> str:
    """The name that a file's relative imports start from: its package's own, or else one that is made up."""
    root = (packages or [folder])[-1]
    names = folder.relative_to(root.parent).parts
    if not (names and all(name.isidentifier() for name in names)):
        return _namespace(folder, scope)
    found = importlib.util.find_spec(root.name) if packages else None
    if found and found.origin and Path(found.origin).resolve().parent == root:
        return ".".join(names)
    return ".".join([_namespace(root.parent, scope), *names])


def _namespace(folder: Path, scope: Scope) -> str:
    spec = ModuleSpec(_unique_name(folder), None, is_package=True)
    spec.submodule_search_locations = [str(folder)]
    scope.add(sys.modules.get(spec.name) or importlib.util.module_from_spec(spec))
    return spec.name


def _unique_name(path: Path) -> str:
    return f"{MADE_UP}{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
