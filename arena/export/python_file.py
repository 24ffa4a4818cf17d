"""A policy as one Python file that needs NumPy alone. For a compiled game it carries the view too."""

import base64
import inspect
import io
import pprint
import textwrap
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Dict, Discrete, MultiDiscrete, Tuple
from numpy.typing import NDArray

from arena.errors import InputError, summary
from arena.export import numpy_policy
from arena.export.plain_source import PlainSource, widened, widened_dtype
from arena.files import write_whole
from arena.nn.network import SEAT
from arena.nn.policy import Policy, PolicyCard
from arena.nn.preprocessing import overlaps
from arena.sim import masks
from arena.sim.actions import Actions
from arena.sim.compiled.driver import with_tables
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.devices import CPU
from arena.sim.factory import make_simulator
from arena.sim.information import why_play_must_mix
from arena.sim.layouts import layout_of
from arena.sim.random_play import RandomPlay
from arena.sim.simulator import end_to_end
from arena.sim.spaces import Space, counts_and_starts, without_mask
from arena.sim.spec import GameSpec

Arrays = dict[str, NDArray[Any]]

MATCHES_COMPARED, TICKS_COMPARED = 2, 8
INTRODUCTION = '''"""A policy exported from Arena. It needs NumPy alone.

act(observation) returns {}
probabilities(observation) gives its chances, and value(observation) what it expects to earn.
Call reset() before each match, or reset(seed) to fix its draws.
Each Player(seed) has a memory of its own, for playing several seats.
{}"""
'''
DRAWN = "an action drawn by its chances, as it was rated. With greedy=True it is easier to beat."
LIKELIEST = "its likeliest action or, with greedy=False, one drawn by its chances."
ABOUT_POSITIONS = """
To play from a position, fill in the FIELDS of a new_position(), and call move(position, seat).
An example_position() shows what they hold.
"""
ENDING = """
class Player(Policy):
    view, role = CARD["view"], CARD["role"]

    def __init__(self, seed=None):
        super().__init__(CARD, ARRAYS, seed)
{}

player = Player()
act, probabilities, value, reset = player.act, player.probabilities, player.value, player.reset
"""
POSITIONS = '''
FIELDS = {fields}
TABLES = types.SimpleNamespace(**{{name[6:]: each for name, each in ARRAYS.items() if name[:6] == "table."}})


class Parts(dict):
    """A view's parts, by key or as attributes."""

    __getattr__ = dict.__getitem__

    def __setitem__(self, key, value):
        self[key][...] = value

    __setattr__ = __setitem__


def new_position():
    """All zeros, but that every seat is acting and every action is legal."""
    position = np.zeros(1, FIELDS).view(np.recarray)[0]
    position.acting[:] = position.legal[:] = 1
    return position


def example_position():
    """The start of a match."""
    position = new_position()
    for name, *_ in FIELDS:
        position[name] = ARRAYS["start." + name]
    return position


def observe(position, seat=0):
    """What that seat sees, as the game's env gives it."""
    position = np.array([position], FIELDS).view(np.recarray)[0]  # a view may keep notes in it for the tick
    seen = {blank}
    with np.errstate(all="ignore"):
        {view}(position, seat, seen{tables})
    return {observation}


def move(position, seat=0, greedy=None):
    return act(observe(position, seat), greedy=greedy)
'''
OWN_NAMES = {*vars(masks), *vars(numpy_policy)}
OWN_NAMES |= {"CARD", "ARRAYS", "FIELDS", "TABLES", "Player", "player", "types"}
OWN_NAMES |= {"act", "probabilities", "value", "reset", "new_position", "example_position", "observe", "move"}
OWN_NAMES |= {"position", "seat", "seen", "Parts"}


def write_python(
    policy: Policy, path: Path, spec: CompiledSpec | None, agent: str | None = None
) -> str | None:
    """With the game's `spec` it carries the view. If that cannot be done, it returns why."""
    shape = policy.card.network
    if shape.encoder_class.has_weights and shape.encoder_class.in_numpy is None:
        whose = "your own encoder" if shape.code else f"the encoder {shape.encoder}"
        raise InputError(f"{whose} needs torch, so this policy can leave only as ONNX.")
    card, arrays = _card(policy, agent), dict(_arrays(policy))
    card["mixed"] = _is_mixed(policy.card, spec)
    source, obstacle = _source(policy, card, arrays), None
    _require_same_network(source, policy, agent)
    if spec is not None:
        try:
            with_view = _source(policy, card, arrays, spec)
            _require_same_view(with_view, spec, card["view"], card["role"])
            source = with_view
        except InputError as error:
            obstacle = str(error)
    write_whole(path, source.encode())
    return obstacle


def _is_mixed(card: PolicyCard, spec: GameSpec | None) -> bool:
    """Where that is not known it samples, as it did when it was rated."""
    if not card.head_class.gives_chances or card.mixed is not None:
        return bool(card.mixed) and card.head_class.gives_chances
    if spec is not None:
        return why_play_must_mix(spec) is not None
    has_one_side = len(card.arrangement.get("teams", ())) == 1
    return not (has_one_side or card.simulations)


def _source(policy: Policy, card: dict[str, Any], arrays: Arrays, spec: CompiledSpec | None = None) -> str:
    view, its_arrays = _view(spec, card["view"], card["role"]) if spec else ("", {})
    packed = io.BytesIO()
    np.savez_compressed(packed, **arrays, **its_arrays)  # type: ignore[arg-type]
    sources = (inspect.getsource(module).splitlines(keepends=True)[1:] for module in (masks, numpy_policy))
    copies = ("".join(line for line in lines if not line.startswith("from arena")) for lines in sources)
    runtime = "\n".join(copies)
    data = f'ARRAYS = unpack("{base64.b64encode(packed.getvalue()).decode()}")'
    parts = [
        INTRODUCTION.format(DRAWN if card["mixed"] else LIKELIEST, ABOUT_POSITIONS * bool(spec)) + runtime,
        f"CARD = {pprint.pformat(card, width=110, sort_dicts=False)}\n{data}",
        ENDING.format("".join(_parts(policy))),
        view,
    ]
    return "\n\n\n".join(part.strip() for part in parts if part) + "\n"


def _parts(policy: Policy) -> Iterator[str]:
    """The source of each part's `in_numpy`, as a method of the file's player."""
    parts: dict[str, Any] = {
        "encoder": policy.card.network.encoder_class,
        "trunk": policy.network.trunk,
        "head": policy.network.head,
    }
    for name, part in parts.items():
        if part.in_numpy:
            method = textwrap.dedent(inspect.getsource(part.in_numpy))
            yield "\n" + textwrap.indent(method.replace("def in_numpy", f"def {name}", 1), "    ")


def _card(policy: Policy, agent: str | None) -> dict[str, Any]:
    card, preprocessor = policy.card, policy.network.preprocessor
    actions = Actions(card.actions.build())
    shape, grids = card.network, iter(preprocessor.specs[1:])
    leaves: list[dict[str, Any]] = []
    pointer = policy.network.head.pointer
    for leaf in preprocessor.leaves:
        leaves.append({"path": leaf.path, "shape": leaf.shape})
        if pointer and layout_of(leaf):
            leaves[-1]["axes"] = None
        elif any(leaf.path == grid.path for grid in preprocessor.grids):
            (channels, *_), dtype = next(grids)
            sides = [leaf.shape[axis] for axis in leaf.plane() or ()]
            greyed = channels // shape.frames * np.prod(sides) != np.prod(leaf.shape)
            leaves[-1] |= {"axes": leaf.plane(), "grey": bool(greyed), "in_bytes": dtype == torch.uint8}
        elif isinstance(leaf.space, Discrete | MultiDiscrete):
            counts, starts = counts_and_starts(leaf.space)
            leaves[-1]["ranges"] = np.stack([starts, starts + counts], 1).tolist()
    return {
        **card.model_dump(include={"game", "role", "view", "mask_source"}),
        "network": shape.model_dump(mode="json"),
        "seat": card.place_of(agent),
        "features": policy.network.trunk.features,
        "pointer": pointer and (pointer.whole, [each for _, each in pointer.shapes]),
        "leaves": leaves,
        "choices": [(span.start, span.stop) for span in actions.spans],
        "mask_layout": actions.mask_layout,
        "actions": _structure(actions.space, actions),
    }


def _structure(space: Space, actions: Actions, path: tuple[Any, ...] = ()) -> Any:
    if isinstance(space, Dict):
        return {"items": [(key, _structure(part, actions, (*path, key))) for key, part in space.items()]}
    if isinstance(space, Tuple):
        return [_structure(part, actions, (*path, key)) for key, part in enumerate(space)]
    leaf, columns = next(part for part in actions.parts if part[0].path == path)
    dtype = None if isinstance(space, Discrete) else str(space.dtype)
    return {"columns": (columns.start, columns.stop), "shape": leaf.shape, "dtype": dtype}


def _arrays(policy: Policy) -> Iterator[tuple[str, NDArray[Any]]]:
    network, preprocessor = policy.network, policy.network.preprocessor
    for module in (policy.distribution, network):
        for name, tensor in (*module.named_parameters(), *module.named_buffers()):
            if not name.startswith("encoder."):
                yield name, tensor.numpy(force=True)
    yield "starts", Actions(policy.card.actions.build()).starts
    for number, (encoder, leaf) in enumerate(zip(network.encoder, preprocessor.grids, strict=True)):
        yield from ((f"encoder.{number}.{name}", array) for name, array in encoder.arrays().items())
        before = tuple(leaf.shape[axis] for axis in leaf.plane() or ())
        after = preprocessor.specs[1 + number].shape[1:]
        for name, *sides in (
            zip(("down", "across"), before, after, strict=True)
            if before != after and not network.head.pointer
            else ()
        ):
            yield f"grid.{number}.{name}", overlaps(*sides)


def _view(spec: CompiledSpec, name: str, role: str) -> tuple[str, Arrays]:
    view, source = spec.rules.views[name], PlainSource(OWN_NAMES)
    function = source.name_for("fill_view", view.observe)
    takes_tables, flags = with_tables(view.observe) is view.observe, spec.actions(role).flags
    dtypes = {name: spec.dtype[name] for name in spec.dtype.names or ()}
    fields = [(name, widened_dtype(dtype.base).name, dtype.shape) for name, dtype in dtypes.items()]
    with_mask = f'{{"observation": seen, "action_mask": position.legal[seat, :{flags}]}}'
    zeros = {leaf.path: f'np.zeros({leaf.shape}, "{leaf.dtype}")' for leaf in spec.memory[name].leaves}
    blank = zeros.get(()) or f"Parts({{{', '.join(f'{path[0]!r}: {code}' for path, code in zeros.items())}}})"
    positions = POSITIONS.format(
        fields="[\n" + "".join(f"    {field!r},\n" for field in fields) + "]",
        blank=blank,
        view=function,
        tables=", TABLES" * takes_tables,
        observation=with_mask if flags else "seen",
    )
    tables = {f"table.{name}": widened(table) for name, table in spec.rules.tables.items() if takes_tables}
    parts = ["\n".join(["import types", *source.constants]), *source.functions, positions.strip()]
    with closing(make_simulator(spec, 1, CPU)) as sim:
        record = RandomPlay(sim).sim.record(0)
    start = {f"start.{name}": np.array(record[name]) for name in dtypes}
    return "\n\n\n".join(parts), source.arrays | tables | start


@torch.no_grad()
def _require_same_network(source: str, policy: Policy, agent: str | None) -> None:
    """Each part repeats its `forward` in NumPy, and an edit to one may have missed the other."""
    network, space, module = policy.network, policy.card.observation.build(), dict[str, Any]()
    space.seed(0)
    seen, legal = space.sample(), torch.ones(1, Actions(policy.card.actions.build()).flags, dtype=torch.bool)
    parts = [torch.tensor(leaf.read(seen))[None] for leaf in network.preprocessor.leaves]
    output = policy(parts, network.blank_state(1) | {SEAT: torch.tensor([policy.card.place_of(agent)])})
    exec(source, module)
    player = module["player"]
    player.mask = lambda *_: legal[0].numpy()
    outputs, value, _ = player.forward(seen, None)
    pairs = [(value, network.head.position_values(output.outputs, output.values, legal))]
    pairs += [(outputs, output.outputs[:, 0])] * network.head.gives_chances
    if not all(np.allclose(found, expected, 1e-2, 1e-2) for found, expected in pairs):
        raise InputError("in NumPy this network gives other numbers than in torch. Export it as ONNX.")


def _require_same_view(source: str, spec: CompiledSpec, view: str, role: str) -> None:
    """Plain Python does not always compute what compiled code does, so the two are compared."""
    with closing(make_simulator(spec, MATCHES_COMPARED, CPU)) as sim:
        play, module = RandomPlay(sim), dict[str, Any]()
        for _ in range(TICKS_COMPARED):
            rows = (sim.acting & torch.from_numpy(spec.plays(role))).flatten().nonzero().flatten()[:4]
            compiled: Any = end_to_end(sim.observe(view, rows, rows >= 0)).numpy() if len(rows) else []
            for row, expected in zip(rows.tolist(), compiled, strict=True):
                record, seat = sim.record(row // len(spec.seats)), row % len(spec.seats)
                try:
                    if not module:
                        exec(source, module)
                    position = module["new_position"]()
                    for name in spec.dtype.names or ():
                        position[name] = record[name]
                    seen = module["observe"](position, seat)
                except Exception as error:  # the view is the user's code
                    raise InputError(f"in plain Python it raised {summary(error)}") from None
                parts = (leaf.read(without_mask(seen)).ravel() for leaf in spec.memory[view].leaves)
                numbers = np.concatenate(list(parts))
                if not np.allclose(numbers, expected, 1e-4, 1e-5):
                    raise InputError("in plain Python it gives other numbers than when it is compiled")
            play.step()
            play.restart_finished()
