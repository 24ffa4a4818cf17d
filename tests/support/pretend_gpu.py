"""The CPU, held to a GPU's rules.

Tensors that are made on "cuda", or computed from such, stay in ordinary memory with a tag. As with a real GPU
they cannot be mixed with the host's or be read by NumPy. What would cost a GPU time is counted.
"""

from collections import Counter
from contextlib import ExitStack, contextmanager
from unittest.mock import patch

import torch
from tape import Tape, reads_back
from torch import Tensor
from torch.overrides import TorchFunctionMode
from torch.utils._python_dispatch import TorchDispatchMode
from torch.utils._pytree import tree_leaves

from arena.accel import graphs
from arena.sim.compiled.backends import Cpu

GPU, HOST = torch.device("cuda", 0), torch.device("cpu")
PLACES = {Tensor.device.__get__: GPU, Tensor.is_cuda.__get__: True, Tensor.is_cpu.__get__: False}
MOVES = {Tensor.to, Tensor.cpu}
INDEXING = {Tensor.__getitem__, Tensor.__setitem__}
UNCHECKED = {torch._has_compatible_shallow_copy_type, Tensor.data.__set__, torch._C._nn._parse_to}
SHAPED_LIKE = {Tensor.view_as, Tensor.expand_as}


class MixedDevices(Exception):
    pass


class Generator(torch.Generator):
    def __new__(cls, device="cpu"):
        return super().__new__(cls)

    def __init__(self, device="cpu"):
        self._device = GPU if is_gpu(device) else HOST

    device = property(lambda self: self._device)


def is_gpu(device):
    return str(device).startswith("cuda")


def is_tagged(tensor):
    return hasattr(tensor.untyped_storage(), "on_gpu")


def tagged(outputs):
    for tensor in tree_leaves(outputs):
        if isinstance(tensor, Tensor):
            tensor.untyped_storage().on_gpu = True
    return outputs


class Operations(TorchDispatchMode):
    def __init__(self, counts):
        super().__init__()
        self._counts = counts

    def __torch_dispatch__(self, operation, types, arguments=(), named=None):
        self._counts["operations"] += not operation.is_view
        self._counts["waits"] += reads_back(operation, arguments)
        return operation(*arguments, **(named or {}))


class Tags(TorchFunctionMode):
    def __init__(self, counts):
        super().__init__()
        self._counts = counts

    def __torch_function__(self, function, types, arguments=(), named=None):
        named = dict(named or {})
        if function in PLACES:
            return PLACES[function] if is_tagged(arguments[0]) else function(*arguments)
        if function in UNCHECKED:
            return function(*arguments, **named)
        if function in MOVES:
            return self._move(function, *arguments, **named)
        given = tree_leaves((arguments[:1] if function in SHAPED_LIKE else arguments, named))
        tensors = [leaf for leaf in given if isinstance(leaf, Tensor)]
        on_gpu = is_gpu(named["device"]) if named.get("device") else any(map(is_tagged, tensors))
        if (generator := named.get("generator")) and is_gpu(generator.device) != on_gpu:
            raise MixedDevices(f"{function.__name__} has a generator on {generator.device}")
        if not on_gpu:
            return function(*arguments, **named)

        if function in (Tensor.numpy, Tensor.__array__):
            if not named.get("force"):
                raise MixedDevices("NumPy cannot read a GPU's tensor")
            return self._move(Tensor.cpu, arguments[0].detach()).numpy()
        if named.get("device"):
            named["device"] = HOST
            self._wait(function in (torch.tensor, torch.as_tensor))
        elif function is Tensor.tolist:
            self._wait(True)
        elif any(tensor.dim() and not is_tagged(tensor) for tensor in tensors) or not is_tagged(tensors[0]):
            self._require_a_copy(function, arguments, tensors)
            self._wait(not named.get("non_blocking"))
            return (
                function(*arguments, **named)
                if function is not Tensor.__getitem__
                else tagged(function(*arguments))
            )
        with Operations(self._counts):
            return tagged(function(*arguments, **named))

    @staticmethod
    def _require_a_copy(function, arguments, tensors):
        """Of the calls that take tensors on both devices."""
        indices = [leaf for leaf in tree_leaves(arguments[1:2]) if isinstance(leaf, Tensor)]
        if function is Tensor.__setitem__ and indices:
            allowed = is_tagged(arguments[0]) and not (
                isinstance(arguments[2], Tensor) and arguments[2].dim() and not is_tagged(arguments[2])
            )
        else:
            allowed = function in (Tensor.copy_, Tensor.__setitem__) or (
                function in INDEXING and is_tagged(tensors[0])
            )
        if not allowed:
            raise MixedDevices(f"{function.__name__} has tensors on both the host and the GPU")

    def _move(self, function, tensor, *arguments, copy=False, **named):
        device, dtype, non_blocking, _ = torch._C._nn._parse_to(
            *(arguments or ["cpu"] * (function is Tensor.cpu)), **named
        )
        was = is_tagged(tensor)
        will_be = was if device is None else is_gpu(device)
        self._wait(was != will_be and not non_blocking)
        layout = named.get("memory_format", torch.preserve_format)
        moved = tensor.to(dtype or tensor.dtype, copy=copy or was != will_be, memory_format=layout)
        return tagged(moved) if will_be else moved

    def _wait(self, waits):
        self._counts["waits"] += waits


class PretendRules(Cpu):
    counts = None

    def share(self, tensor):
        if not is_tagged(tensor):
            raise MixedDevices("a GPU's kernel is given the host's tensor")
        with torch._C.DisableTorchFunction():
            return tensor.numpy()

    def launcher(self, body, *arrays):
        launch = super().launcher(body, *arrays)

        def launch_and_record():
            if Tape.recording:
                Tape.recording.steps.append(launch)
            PretendRules.counts["operations"] += 1
            launch()

        return launch_and_record


@contextmanager
def pretend_gpu(recorder=Tape, simulates=True):
    """Yields the counts of `operations` that Python launched, `waits`, `recordings` and `replays`."""
    counts = Counter()

    class Counted(recorder or Tape):
        @classmethod
        def record(cls, work, generator):
            counts["recordings"] += 1
            waits = counts["waits"]
            replay, outputs = recorder.record(work, generator)
            assert counts["waits"] == waits, "a graph cannot wait"
            return lambda: (counts.update(["replays"]), replay()), outputs

    autocast = torch.autocast
    answers = {"is_available": True, "get_device_name": "Pretend", "mem_get_info": (2**36, 2**36)}
    answers |= {"is_bf16_supported": True, "is_current_stream_capturing": False}
    with ExitStack() as stack:
        for replacement in (
            *(
                patch.object(torch.cuda, name, lambda *_, found=found, **__: found)
                for name, found in answers.items()
            ),
            patch.object(torch.cuda, "synchronize", lambda: counts.update(["waits"])),
            patch.object(torch, "Generator", Generator),
            patch.object(torch, "autocast", lambda kind, *more, **named: autocast("cpu", *more, **named)),
            patch.object(Tensor, "pin_memory", Tensor.clone),
            patch.object(PretendRules, "counts", counts),
            patch.dict(graphs.RECORDERS, {"cuda": Counted} if recorder else {}, clear=True),
            patch("arena.sim.compiled.spec.Cuda", PretendRules),
            patch("arena.sim.devices.find_spec", lambda name: simulates or None),
            patch("arena.sim.compiled.spec.CheckedCuda", PretendRules),
            Tags(counts),
        ):
            stack.enter_context(replacement)
        yield counts
