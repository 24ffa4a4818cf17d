"""A policy as one ONNX file: its preprocessing, observation statistics, mask and state included."""

import logging
import warnings
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import torch
from gymnasium.spaces import Box
from torch import Tensor, nn

from arena.errors import InputError
from arena.files import write_whole
from arena.nn.network import SEAT
from arena.nn.policy import Policy
from arena.players.onnx import CARD_KEY
from arena.sim.actions import Actions
from arena.sim.masks import MASK
from arena.sim.simulator import torch_dtype
from arena.sim.spaces import Leaf

Ports = dict[str, dict[str, Any]]
"""Each input or output's dtype and shape, by name."""


class Decision(nn.Module):
    """Takes the observation's parts, the mask and the state, and gives what `outputs` lists."""

    def __init__(self, policy: Policy, agent: str | None) -> None:
        super().__init__()
        self.network, self.distribution = policy.network, policy.distribution
        self._actions = actions = Actions(policy.card.actions.build())
        self._place = policy.card.place_of(agent)
        self.examples = {leaf.name: _example(leaf) for leaf in self.network.preprocessor.leaves}
        if actions.flags:
            self.examples[MASK] = torch.ones(2, actions.flags, dtype=torch.bool)
        self.examples |= self.network.blank_state(2)
        self.outputs = [".".join(map(str, ("action", *leaf.path))) for leaf, _ in actions.parts]
        self.outputs += ["probabilities"] * bool(actions.flags)
        self.outputs += [f"next_{name}" for name in self.network.state_specs]
        self._estimates = policy.estimates if policy.network.head.has_values else None
        self.outputs += ["value"] * policy.network.head.has_values

    def forward(self, inputs: list[Tensor]) -> list[Tensor]:
        named, actions = dict(zip(self.examples, inputs, strict=True)), self._actions
        named[SEAT] = torch.full((inputs[0].shape[0],), self._place)
        parts = inputs[: len(self.network.preprocessor.leaves)]
        output = self.network.forward(self.network.preprocess(parts, named), named)
        legal = named.get(MASK, inputs[0])
        given = self.distribution.parameters_from(output.outputs, legal)
        row = self.distribution.for_the_game(self.distribution.choose(given, None))
        likeliest = [self._action_part(row, leaf, place) for leaf, place in actions.parts]
        chances = [given[span].softmax(0) for span in actions.spans]
        return [
            *likeliest,
            *([torch.cat(chances).T] if chances else []),
            *(output.state[name] for name in self.network.state_specs),
            *([self._estimates(output, legal)] if self._estimates else []),
        ]

    def _action_part(self, rows: Tensor, leaf: Leaf, place: slice) -> Tensor:
        """One leaf of the actions, with the shape and the values that the env takes."""
        values = rows[:, place]
        if not isinstance(leaf.space, Box):
            values = values.long() + torch.from_numpy(self._actions.starts[place])
        elif leaf.dtype.kind != "f":
            values = values.round().to(torch_dtype(leaf.dtype))
        return values.reshape(-1, *leaf.shape)


def _example(leaf: Leaf) -> Tensor:
    return torch.from_numpy(np.zeros((2, *leaf.shape), np.float32 if leaf.dtype.kind == "f" else leaf.dtype))


def write_onnx(policy: Policy, path: Path, agent: str | None = None) -> tuple[Ports, Ports]:
    if find_spec("onnxscript") is None:
        raise InputError('exporting needs the `onnx` extra: pip install ".[onnx]" in Arena\'s folder.')
    decision = Decision(policy, agent).eval()
    examples = list(decision.examples.values())
    logging.getLogger("torch.onnx").setLevel(logging.ERROR)
    with warnings.catch_warnings(action="ignore"), torch.no_grad():
        results = decision(examples)
        try:
            program = torch.onnx.export(
                decision,
                (examples,),
                input_names=list(decision.examples),
                output_names=decision.outputs,
                dynamic_shapes=([{0: "rows"} for _ in examples],),
                dynamo=True,
                verbose=False,
            )
        except torch.onnx.OnnxExporterError as error:
            reason = str(error.__cause__ or error)[:500]
            raise InputError(f"torch cannot export this network: {reason}") from None
    assert program is not None
    model = program.model_proto
    for node in model.graph.node:
        del node.metadata_props[:]  # stack traces, with the paths of the machine that exported it
    model.metadata_props.add(key=CARD_KEY, value=policy.card.model_dump_json())
    write_whole(path, model.SerializeToString())
    return _ports(decision.examples), _ports(dict(zip(decision.outputs, results, strict=True)))


def _ports(tensors: dict[str, Tensor]) -> Ports:
    return {
        name: {"dtype": str(tensor.dtype).removeprefix("torch."), "shape": ["rows", *tensor.shape[1:]]}
        for name, tensor in tensors.items()
    }
