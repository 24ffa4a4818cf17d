"""Giving a user's file the modules beside it, and not another folder's of the same name.

Python has one table of modules, so a scope puts its own there while its code imports.
"""

import builtins
import math
import site
import sys
import threading
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from importlib.machinery import ModuleSpec, PathFinder, SourceFileLoader
from pathlib import Path
from types import CodeType, ModuleType
from typing import Any

import psutil

MADE_UP = "arena_user_"
"""Begins the name of a module that is imported by its path."""
NEVER_THE_USERS = {*sys.stdlib_module_names, "__main__", "arena", "arena_games"}

_lock = threading.RLock()
_entered: list["Scope"] = []
_in_a_scope: dict[str, ModuleType] = {}
"""What scopes have left in `sys.modules`, where pickle looks for a class."""
_appended: set[str] = set()
"""The folders that scopes have added to `sys.path`. The latest scope's come first, in workers too."""


class Scope:
    """It owns the modules in its folders, but for libraries' names and those that the caller has imported."""

    def __init__(self, folders: Sequence[Path]) -> None:
        self._folders, self._thread = list(map(str, folders)), 0
        self._path_before: set[str] | None = None
        """While it is entered."""
        self._modules: dict[str, Any] = {}
        self._sources: dict[str, bytes | None] = {}
        self._imports: dict[object, Any] = {}
        self._builtins = vars(builtins) | {"__import__": self._import}

    def is_stale(self) -> bool:
        return any(_read(file) != source for file, source in self._sources.items())

    @contextmanager
    def entered(self) -> Iterator[None]:
        with _lock:
            if _entered[-1:] == [self]:
                yield
                return
            others = self._take_the_search_path()
            self._thread, self._path_before = threading.get_ident(), set(sys.path)
            hidden = self._hide_others()
            sys.modules.update(self._modules)
            sys.meta_path.insert(0, self)
            _entered.append(self)
            try:
                yield
            finally:
                _entered.pop()
                sys.meta_path.remove(self)
                _appended.update(set(sys.path) - self._path_before)
                self._folders, self._path_before = self._all_folders(), None
                sys.path += [folder for folder in others if folder not in sys.path]
                self._modules = {name: sys.modules[name] for name in self._modules if name in sys.modules}
                self._put_back(hidden)

    def add(self, module: ModuleType) -> None:
        self._modules[module.__name__] = sys.modules[module.__name__] = module

    def prepare(self, module: ModuleType) -> None:
        """Before it runs. Its imports then come back here, even from inside a function."""
        vars(module)["__builtins__"] = self._builtins
        self._sources[str(module.__file__)] = _read(module.__file__)

    def find_spec(self, name: str, path: Sequence[str] | None, target: Any = None) -> ModuleSpec | None:
        """As a finder on `sys.meta_path`."""
        if threading.get_ident() != self._thread or _entered[-1] is not self or not self._owns(_top(name)):
            return None
        if spec := PathFinder.find_spec(name, path or self._all_folders()):
            self._modules[name] = None
            if isinstance(spec.loader, SourceFileLoader):
                spec.loader = Loader(name, spec.loader.path)
        return spec

    def _import(
        self, name: str, globals: Any = None, locals: Any = None, fromlist: Any = (), level: int = 0
    ) -> Any:
        package = (globals or {}).get("__package__") if level else None
        key = name, tuple(fromlist or ()), level, package
        if key not in self._imports:
            with self.entered() if level or self._owns(_top(name)) else nullcontext():
                self._imports[key] = builtins.__import__(name, globals, locals, fromlist, level)
        return self._imports[key]

    def _owns(self, top: str) -> bool:
        if top in self._modules:
            return True
        if top in NEVER_THE_USERS or not (spec := PathFinder.find_spec(top, self._all_folders())):
            return False
        if PathFinder.find_spec(top, [*site.getsitepackages(), site.getusersitepackages()]):
            return False
        callers = None if sys.modules.get(top) is _in_a_scope.get(top) else sys.modules.get(top)
        if spec.origin is None:  # a bare folder, which yields to any real module
            elsewhere = PathFinder.find_spec(top, [each for each in sys.path if each not in _appended])
            return callers is None and not (elsewhere and elsewhere.origin)
        file = getattr(callers, "__file__", None)
        if not (file and Path(file).resolve() == Path(spec.origin).resolve()):
            return True
        # The caller's module may import its neighbours, so it is shared only if none of them has been edited.
        shared, began = self._callers_files(), psutil.Process().create_time()
        if any(_changed_at(file) > began for file in shared):
            return True
        self._sources |= {file: _read(file) for file in shared if file not in self._sources}
        return False

    def _callers_files(self) -> list[str]:
        """Of the modules in these folders that the calling program has imported for itself."""
        beside, folders = self._names_beside() - NEVER_THE_USERS, tuple(self._all_folders())
        files = (
            getattr(module, "__file__", None)
            for name, module in sys.modules.copy().items()
            if _top(name) in beside and name not in self._modules and module is not _in_a_scope.get(name)
        )
        return [file for file in files if file and file.startswith(folders)]

    def _names_beside(self) -> set[str]:
        return {path.stem for folder in self._folders for path in Path(folder).glob("*")}

    def _all_folders(self) -> list[str]:
        """With those that its code has put on the search path."""
        before = self._path_before
        added = [] if before is None else [each for each in sys.path if each not in before]
        return list(dict.fromkeys([*self._folders, *added]))

    def _take_the_search_path(self) -> list[str]:
        """Put its folders after the libraries, in place of other scopes', which are returned."""
        others = [folder for folder in sys.path if folder in _appended and folder not in self._folders]
        sys.path[:] = [folder for folder in sys.path if folder not in others]
        missing = [folder for folder in self._folders if folder not in sys.path]
        sys.path += missing
        _appended.update(missing)
        return others

    def _hide_others(self) -> dict[str, ModuleType]:
        taken = set(filter(self._owns, self._names_beside() & sys.modules.keys()))
        outer = {name for scope in _entered for name in scope._modules}
        return {
            name: sys.modules.pop(name)
            for name, module in sys.modules.copy().items()
            if _top(name) in taken or name in outer or (name in _in_a_scope and _in_a_scope[name] is module)
        }

    def _put_back(self, hidden: dict[str, ModuleType]) -> None:
        """Where two have one name, the caller's module stays in the table or else the newest scope's."""
        callers = {_top(name) for name, module in hidden.items() if _in_a_scope.get(name) is not module}
        staying = {
            name: each for name, each in self._modules.items() if not _entered and _top(name) not in callers
        }
        for name in self._modules.keys() - staying.keys():
            del sys.modules[name]
        replaced = set(map(_top, staying))
        sys.modules.update({name: module for name, module in hidden.items() if _top(name) not in replaced})
        for name in hidden.keys() - sys.modules.keys():
            _in_a_scope.pop(name, None)
        _in_a_scope.update(staying)


class Loader(SourceFileLoader):
    def exec_module(self, module: ModuleType) -> None:
        if _entered:
            _entered[-1].prepare(module)
        super().exec_module(module)

    def get_code(self, fullname: str) -> CodeType:
        """Cached bytecode misses an edit that keeps the file's size and its second."""
        return self.source_to_code(self.get_data(self.path), self.path)


def scoped_modules() -> list[ModuleType]:
    """Those that another process could not import by name."""
    return [module for name, module in _in_a_scope.copy().items() if sys.modules.get(name) is module]


def scope_of(function: Any) -> AbstractContextManager[None]:
    """Within it, `importlib` and `pickle` too find the modules beside the file that defines the function."""
    importer = getattr(function, "__globals__", {}).get("__builtins__")
    scope = getattr(importer.get("__import__"), "__self__", None) if isinstance(importer, dict) else None
    return scope.entered() if isinstance(scope, Scope) else nullcontext()


def _changed_at(file: str) -> float:
    with suppress(OSError):
        status = Path(file).stat()
        return max(status.st_mtime, status.st_ctime)
    return math.inf


def _read(file: Any) -> bytes | None:
    with suppress(OSError):
        return Path(file).read_bytes()
    return None


def _top(name: str) -> str:
    return name.partition(".")[0]
