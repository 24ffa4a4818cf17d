"""Running a per-match body over a batch with Numba, on the CPU or on CUDA."""

from __future__ import annotations

import traceback
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable, Hashable, Iterable
from contextlib import AbstractContextManager, nullcontext
from functools import cache, partial
from pathlib import Path
from types import FunctionType
from typing import TYPE_CHECKING, Any, ClassVar, NamedTuple

import numba
import numpy as np

from arena.accel.compile_errors import Fault, cause_of, unpacked
from arena.accel.cuda_compiler import checking_indices, machine_code
from arena.accel.index_checks import Located
from arena.accel.jit import DIGEST, cached_if_possible, machine_function
from arena.accel.linking import LinkOnly, share_signatures
from arena.accel.prefetch import prefetch_record
from arena.accel.rules_compiler import RulesCompiler
from arena.accel.sharing import Sharing
from arena.errors import GameError, RulesFailed
from arena.sim.compiled import constants, driver
from arena.sim.compiled.binding import Binder, StandIns
from arena.sim.compiled.driver import Body
from arena.sim.compiled.rewrite.functions import rewritten
from arena.user_code.loading import users_traceback

if TYPE_CHECKING:
    from torch import Tensor

# Threads of one warp take turns wherever their matches branch apart, so a small batch gets small blocks.
FEWEST_BLOCKS, MOST_THREADS_A_BLOCK = 512, 64
FAILURE_COUNTERS = 1024  # so that threads seldom queue for one

UNWRAPPED = {"no_cpython_wrapper": True, "no_cfunc_wrapper": True}
ARENA = Path(__file__).parents[2]
SEARCH = ARENA / "search"  # its indices are Arena's own, and it allocates nothing

KernelCall = Callable[[], None]

# The two kernels below are templates: each copy gets these as globals of its own, because Numba
# cannot cache a closure.
body: Body
cuda: Any


def each_match(arrays: Any, first: int, last: int) -> None:
    for index in range(first, last):
        prefetch_record(arrays[0], index + 2)  # the processor does not foresee a stride as long as a match
        body(index, arrays)  # noqa: F821


def one_thread_a_match(arrays: Any, unfinished: Any) -> None:
    """A thread that raises just stops, so each is counted in and out."""
    index = cuda.grid(1)  # noqa: F821
    if index < len(arrays[0]):
        cuda.atomic.add(unfinished, index % FAILURE_COUNTERS, 1)  # noqa: F821
        body(index, arrays)  # noqa: F821
        cuda.atomic.add(unfinished, index % FAILURE_COUNTERS, -1)  # noqa: F821


class DoesNotCompile(GameError):
    def __init__(self, faults: Iterable[Fault]) -> None:
        self.faults = sorted(set(faults))
        super().__init__("the game's rules do not compile:\n" + "\n".join(map(str, self.faults)))

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.faults,)


class RulesBackend(ABC):
    """Compiles for the records in `layout`, with a cache on disk."""

    cache_name: ClassVar[str]
    """Those that share it share their compiled code."""
    stand_ins: ClassVar[StandIns] = ()

    def __init__(self, layout: Any) -> None:
        salt = repr(
            (self.cache_name, DIGEST, numba.config.BOUNDSCHECK, numba.config.OPT, np.__version__, layout)
        )
        self._binder = Binder(
            lambda function: share_signatures(self._helper(function)),
            salt,
            self.stand_ins,
            self._prepare,
            self._constant,
        )
        self.codes = self._binder.codes
        self._layout, self._kernels = layout, dict[Body, Any]()

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self._layout,)

    def kernel(self, body: Body) -> Any:
        if body not in self._kernels:
            self._kernels[body] = self._kernel(body)
        return self._kernels[body]

    def _prepare(self, function: FunctionType) -> FunctionType:
        return function

    @abstractmethod
    def _constant(self, value: Any) -> Any: ...

    @abstractmethod
    def _helper(self, function: FunctionType) -> Any: ...

    @abstractmethod
    def _kernel(self, body: Body) -> Any: ...

    @abstractmethod
    def share(self, tensor: Tensor) -> Any:
        """The tensor's own memory, as an array that kernels take."""

    def records(self, words: Tensor, dtype: np.dtype[Any]) -> Any:
        """The same, as a flat array of records."""
        return self.share(words.view(-1)).view(dtype)

    @abstractmethod
    def launcher(self, body: Body, *arrays: Any) -> KernelCall:
        """A call that runs the body once for each match in `arrays[0]`."""

    def raise_if_failed(self) -> None:  # noqa: B027
        """For a device whose calls return before they have run. It waits for them."""


class Cpu(RulesBackend):
    cache_name = "cpu"
    # Serial on purpose: prange swallows exceptions and resets torch's thread count.
    _options: ClassVar[dict[str, Any]] = {"error_model": "numpy"}
    _checks_indices = False
    _constant = staticmethod(constants.on_a_cpu)
    _loaded: ClassVar[dict[str, Any]] = {}
    """Kernels by digest, so that a game which is opened again is not read from the disk again."""

    def _prepare(self, function: FunctionType) -> FunctionType:
        if Path(function.__code__.co_filename).is_relative_to(ARENA):
            return function
        record, _, flags = self._layout
        return rewritten(function, record, flags)

    def _helper(self, function: FunctionType) -> Any:
        # LLVM chooses what to inline: forcing it makes nested loops, as in a search, compile for ever.
        if Path(function.__code__.co_filename).is_relative_to(SEARCH):
            return numba.njit(function, pipeline_class=LinkOnly, _nrt=False, **UNWRAPPED, **self._options)
        # The driver allocates nothing, and counting references to its arrays costs more than a small step.
        counts = function.__code__.co_filename != driver.__file__
        options = {"pipeline_class": RulesCompiler, "boundscheck": self._checks_indices, "_nrt": counts}
        return numba.njit(function, **options, **UNWRAPPED, **self._options)

    def _kernel(self, body: Body) -> Any:
        template = self._binder.kernel(each_match, body=body)
        if template.digest not in self._loaded:
            # Without Numba's runtime its arrays have no reference counts, which helpers then skip.
            options = {"nogil": True, "no_cfunc_wrapper": True, "_nrt": False, **self._options}
            self._loaded[template.digest] = cached_if_possible(numba.njit, template.value, **options)
        return self._loaded[template.digest]

    def share(self, tensor: Tensor) -> Any:
        return tensor.numpy()

    def launcher(self, body: Body, *arrays: Any) -> KernelCall:
        return partial(self.compiled(body, arrays), arrays, 0, len(arrays[0]))

    def shared_launcher(self, body: Body, arrays: tuple[Any, ...], threads: int) -> KernelCall:
        """For a body that writes only to its own match's places."""
        run = self.compiled(body, arrays)
        return partial(Sharing(), lambda _, first, last: run(arrays, first, last), len(arrays[0]), threads)

    def compilation(self, body: Body, arrays: tuple[Any, ...]) -> RulesCompilation:
        return RulesCompilation(
            self, body, (numba.types.Tuple(list(map(_type_of, arrays))), numba.intp, numba.intp)
        )

    def compiled(self, body: Body, arrays: tuple[Any, ...]) -> Any:
        """It takes any arrays of just those types and layouts, unchecked, and a range of their matches."""
        return self.compilation(body, arrays).machine_function()

    def helpers(self, body: Body) -> list[Any]:
        """The body, and all that it may call, as Numba's dispatchers."""
        return [self._binder.bind(function).value for function in self._binder.reached_from(body)]  # type: ignore[arg-type]

    def refusal(self, body: Body, error: Exception) -> DoesNotCompile:
        """What Numba's error means for the game's author."""
        functions = (helper.py_func for helper in self.helpers(body))
        refused = [fault for function in functions for fault in getattr(function, "refusals", ())]
        return DoesNotCompile([*unpacked(error), *refused] or [Fault("", 0, cause_of(error))])


_ARRAY_TYPES: dict[Hashable, Any] = {}


def _type_of(array: Any) -> Any:
    """Numba takes a millisecond over an array of records, and every series of matches has new ones."""
    kind = array.dtype, array.ndim, array.flags.c_contiguous, array.flags.f_contiguous, array.flags.writeable
    if kind not in _ARRAY_TYPES:
        _ARRAY_TYPES[kind] = numba.typeof(array)
    return _ARRAY_TYPES[kind]


class RulesCompilation(NamedTuple):
    backend: Cpu
    body: Body
    signature: Any

    @property
    def dispatcher(self) -> Any:
        return self.backend.kernel(self.body)

    def machine_function(self) -> Any:
        try:
            return machine_function(self)
        except numba.core.errors.NumbaError as error:
            raise self.backend.refusal(self.body, error) from None


class CheckedCpu(Cpu):
    """A bad index, or any other failure, raises `RulesFailed` with its line."""

    cache_name = "bad indices located"
    _checks_indices = True

    def compiled(self, body: Body, arrays: tuple[Any, ...]) -> Any:
        return partial(self._run, super().compiled(body, arrays))

    def _run(self, kernel: Any, *arguments: Any) -> None:
        try:
            kernel(*arguments)
        except Located as error:
            code = self.codes[error.args[0]]
            place = traceback.FrameSummary(code.co_filename, error.line_in(code), code.co_name)
            lines = "".join(traceback.format_list([place])).rstrip()
            raise RulesFailed(f"the game's rules {error.args[2]}:\n{lines}") from error
        except Exception as error:
            raise RulesFailed(f"the game's rules raised {error!r}:\n{users_traceback(error)}") from error


class Cuda(RulesBackend):
    cache_name = "cuda"
    _constant = staticmethod(constants.on_cuda)
    _device = "cuda"

    def __init__(self, layout: object) -> None:
        import torch
        from numba import cuda

        self._unfinished = torch.zeros(FAILURE_COUNTERS, dtype=torch.int32, device=self._device)
        self._cuda = cuda
        self._wrap_stream = cache(lambda pointer: cuda.external_stream(pointer))
        warnings.filterwarnings("ignore", ".*GPU under-utilization")  # rating batches are small on purpose
        super().__init__(layout)

    def _helper(self, function: FunctionType) -> Any:
        return self._cuda.jit(function, device=True)

    def _kernel(self, body: Body) -> Any:
        template = self._binder.kernel(one_thread_a_match, body=body, cuda=self._cuda)
        return cached_if_possible(self._cuda.jit, template.value)

    def share(self, tensor: Tensor) -> Any:
        return self._cuda.as_cuda_array(tensor, sync=False)

    def stream(self) -> Any:
        """Torch's current stream, so that kernels and tensor operations stay in order."""
        import torch

        return self._wrap_stream(torch.cuda.current_stream().cuda_stream)

    def launcher(self, body: Body, *arrays: Any) -> KernelCall:
        kernel, unfinished = self.kernel(body), self.share(self._unfinished)
        threads = min(max(len(arrays[0]) // FEWEST_BLOCKS, 1), MOST_THREADS_A_BLOCK)

        def launch() -> None:
            with self._compiling():  # as the first launch does
                kernel[-(-len(arrays[0]) // threads), threads, self.stream()](arrays, unfinished)

        return launch

    def raise_if_failed(self) -> None:
        if self._unfinished.any():
            self._unfinished.zero_()
            raise RulesFailed(
                "the game's rules used a bad index, or raised an error, on the GPU. "
                "With --device cpu, the message names the line."
            )

    def _compiling(self) -> AbstractContextManager[None]:
        return nullcontext()


class CheckedCuda(Cuda):
    cache_name = "cuda with index checks"

    def _compiling(self) -> AbstractContextManager[None]:
        return checking_indices()


class CudaWithoutGpu(CheckedCuda):
    """Takes each kernel to machine code, which it keeps in `linked`, and runs nothing."""

    _device = "cpu"

    def __init__(self, layout: object) -> None:
        super().__init__(layout)
        self.linked: list[bytes] = []

    def share(self, tensor: Tensor) -> Any:
        return tensor.numpy()

    def launcher(self, body: Body, *arrays: Any) -> KernelCall:
        arguments = tuple(map(np.asarray, arrays)), self.share(self._unfinished)
        with self._compiling():
            self.linked.append(machine_code(partial(self.kernel, body), arguments))
        return lambda: None
