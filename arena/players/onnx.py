"""An ONNX file as a player. It has the ports that `arena export` writes."""

import json
from importlib.util import find_spec
from typing import Any

import torch
from torch import Tensor

from arena.errors import InputError, summary
from arena.nn.distributions import sample
from arena.nn.policy import PolicyCard
from arena.players.player import Player
from arena.sim.masks import MASK
from arena.sim.simulator import Simulator
from arena.sim.spaces import leaves, nested
from arena.sim.spec import GameSpec

CARD_KEY = "arena"
DTYPES = {"float": "float32", "double": "float64"}  # where ONNX's name is not NumPy's


def open_session(model: bytes, name: str) -> Any:
    if find_spec("onnxruntime") is None:
        raise InputError(f'{name} needs the `onnx` extra: pip install ".[onnx]" in Arena\'s folder.')
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads, options.log_severity_level = 1, 4
    try:
        return onnxruntime.InferenceSession(model, options, ["CPUExecutionProvider"])
    except Exception as error:  # it has a class for each fault, with no base in common
        raise InputError(f"{name} is damaged, or is not one whole ONNX file: {summary(error)}") from None


def card_in(session: Any, name: str) -> PolicyCard | None:
    """Only a file that Arena wrote has one."""
    text = session.get_modelmeta().custom_metadata_map.get(CARD_KEY)
    try:
        return PolicyCard.parse(json.loads(text), name) if text else None
    except (json.JSONDecodeError, TypeError):
        raise InputError(f"{name} is damaged: its '{CARD_KEY}' metadata is not a policy's card.") from None


class OnnxPlayer(Player):
    """With no generator, or no `probabilities` to draw from, it plays the file's `action`."""

    def __init__(
        self, spec: GameSpec, role: str, model: bytes, name: str, generator: torch.Generator | None
    ) -> None:
        super().__init__()
        self._session, self._name, self._generator = open_session(model, name), name, generator
        if card := card_in(self._session, name):
            card.require_fit(spec, role, name)
        self._view, self._actions = spec.view(role, card.view if card else None), spec.actions(role)
        self._leaves = leaves(spec.views(role)[self._view])
        self._inputs = {port.name: port for port in self._session.get_inputs()}
        self._outputs = [port.name for port in self._session.get_outputs()]
        self._action_ports = [
            ".".join(map(str, ("action", *leaf.path))) for leaf in leaves(self._actions.space)
        ]
        self._state = [port for port in self._inputs if f"next_{port}" in self._outputs]
        self.stateless = not self._state
        seen = [leaf.name for leaf in self._leaves]
        if self._inputs.keys() - {MASK, *self._state} != set(seen) or set(self._action_ports) - set(
            self._outputs
        ):
            raise InputError(
                f"{name} takes {', '.join(self._inputs)} and gives {', '.join(self._outputs)}. "
                "A player takes "
                f"{', '.join(seen)} and perhaps {MASK}, and gives {', '.join(self._action_ports)}."
            )

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        if not len(rows := rows[wanted]):
            return
        actions, wanted, legal = self._actions, wanted[wanted], sim.legal(rows).cpu()
        parts = sim.observe(self._view, rows, wanted)
        notes = {port: self._note(sim, port) for port in self._state}
        given = {leaf.name: part for leaf, part in zip(self._leaves, parts, strict=True)}
        given |= {MASK: legal[:, : actions.flags]} | {port: note[rows.cpu()] for port, note in notes.items()}
        answers = self._run(given)
        for port, note in notes.items():
            note[rows.cpu()] = torch.from_numpy(answers[f"next_{port}"]).float()

        chosen = actions.encode_batch(nested(actions.space, map(answers.get, self._action_ports)), len(rows))
        if chosen is None:
            raise InputError(f"{self._name} did not give an action in {actions.space} for each row.")
        if self._generator and "probabilities" in answers:
            log_chances = torch.from_numpy(answers["probabilities"]).to(self._generator.device).T.log()
            for choice, span in enumerate(actions.spans):
                chosen[:, choice] = sample(log_chances[span], self._generator).cpu()
        if not sim.spec.plays_illegal_actions:
            self.forfeit_illegal(sim, rows, actions, legal, chosen)
        sim.submit(rows, wanted, torch.from_numpy(chosen))

    def _run(self, given: dict[str, Tensor]) -> dict[str, Any]:
        try:
            feed = {}
            for name, port in self._inputs.items():
                kind = port.type.removeprefix("tensor(").removesuffix(")")
                feed[name] = given[name].cpu().numpy().astype(DTYPES.get(kind, kind))
            return dict(zip(self._outputs, self._session.run(None, feed), strict=True))
        except Exception as error:
            raise InputError(
                f"{self._name} cannot take a batch of the view {self._view}: {summary(error)}"
            ) from None

    def _note(self, sim: Simulator, port: str) -> Tensor:
        shape = self._inputs[port].shape[1:]
        if (key := f"onnx {port} {shape}") not in sim.notes:
            sim.notes[key] = torch.zeros(sim.acting.numel(), *shape)
        return sim.notes[key]
