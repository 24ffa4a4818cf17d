"""The user's own code: named as `path/to/file.py:name` or `module:name`, or passed in from Python."""

import hashlib
import importlib
import importlib.util
import itertools
import os
import re
import sys
import traceback
from collections.abc import Iterator, Mapping
from contextlib import ExitStack, contextmanager
from functools import partial
from importlib.machinery import ModuleSpec
from pathlib import Path
from types import ModuleType
from typing import Any

import cloudpickle

from arena.errors import InputError, summary, unknown
from arena.game import Game

PACKAGE = Path(__file__).parents[1]
MADE_UP = "arena_user_"

FROM_PYTHON = "python:"

_given: dict[str, Any] = {}
"""What calls in progress were passed from Python, and cannot be imported by name."""


@contextmanager
def references(*values: Any) -> Iterator[list[Any]]:
    """The values with text in place of each path, game, class, function or player, however deep it lies.

    So they can be written in a league file. Meanwhile, `import_named` turns that text back into its object.
    """
    before = set(_given)
    try:
        yield _with_references(values)
    finally:
        for reference in _given.keys() - before:
            del _given[reference]


def _with_references(value: Any) -> Any:
    value = getattr(value, "loaded_from", value)  # of what `arena.load` returns
    if isinstance(value, Mapping):
        return {_with_references(key): _with_references(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [_with_references(item) for item in value]
    if isinstance(value, os.PathLike):
        return os.fspath(value)
    is_code = callable(value) or isinstance(value, Game) or hasattr(value, "act") or hasattr(value, "predict")
    return _reference_to(value) if is_code else value


def _reference_to(given: Any) -> str:
    """Unlike objects of one name are numbered."""
    maker = given.func if isinstance(given, partial) else getattr(given, "__self__", given)
    module = getattr(given.rules if isinstance(given, Game) else maker, "__module__", None) or "__main__"
    name = given.name if isinstance(given, Game) else getattr(maker, "__name__", type(maker).__name__)
    name = re.sub(r"\W+", "_", name.strip("<>"))
    if getattr(sys.modules.get(module), name, None) is given and not module.startswith((MADE_UP, "__main__")):
        return f"{FROM_PYTHON}{module}:{name}"
    numbered = (f"{FROM_PYTHON}__main__:{name}{f'_{number}' * (number > 1)}" for number in itertools.count(1))
    return next(reference for reference in numbered if _given.setdefault(reference, given) is given)


def is_only_here(reference: str) -> bool:
    """Whether another process could not import it."""
    return reference.removeprefix(FROM_PYTHON).startswith("__main__:")


def import_copy(reference: str, found: Any) -> Any:
    """Another of what `import_named` has `found`, with state of its own."""
    source, _, name = reference.removeprefix(FROM_PYTHON).rpartition(":")
    if not is_only_here(reference):
        return import_named(f"{source if source.endswith('.py') else _import_module(source).__file__}:{name}")
    try:
        return cloudpickle.loads(cloudpickle.dumps(found))
    except Exception as error:  # each kind of object that cannot be copied raises its own
        raise InputError(
            f"{name} may keep state, so each seat needs a copy of it, and none can be made "
            f"({summary(error)}). Give a class, of which each seat gets an instance."
        ) from None


def pickled(thing: Any) -> bytes:
    """For another process of this program, which cannot import a file by the name that was made up for it."""
    with ExitStack() as stack:
        for module in [module for name, module in sys.modules.copy().items() if name.startswith(MADE_UP)]:
            cloudpickle.register_pickle_by_value(module)
            stack.callback(cloudpickle.unregister_pickle_by_value, module)
        return bytes(cloudpickle.dumps(thing))


def import_named(reference: str) -> Any:
    """A file is run afresh each time, so each thing that comes from it has globals of its own."""
    if reference in _given:
        return _given[reference]
    reference = reference.removeprefix(FROM_PYTHON)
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
    packages = list(
        itertools.takewhile(lambda parent: (parent / "__init__.py").is_file(), (folder, *folder.parents))
    )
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
