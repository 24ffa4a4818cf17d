"""`arena.save`."""

import os
from collections.abc import Mapping
from contextlib import closing
from pathlib import Path
from typing import Any

from torch import nn

from arena.api.arguments import require_named
from arena.config.load import open_named_game
from arena.errors import InputError, unknown
from arena.export.foreign import as_perceptron, policy_from
from arena.outputs import POLICY, require_replaceable
from arena.schema import plain
from arena.user_code.references import references


def save(
    network: nn.Module,
    path: str | os.PathLike[str],
    game: Any,
    *,
    view: str | None = None,
    role: str | None = None,
    options: Mapping[str, Any] | None = None,
    code: Any = None,
) -> None:
    """Write a torch network of your own as a policy file.

    A Sequential of linear layers with ReLU or Tanh needs no code to be opened. Any other network is made
    again by its class, or by the function that `code` names, from the observation space or from nothing.
    """
    if not isinstance(network, nn.Module):
        raise InputError(f"save takes a torch module, not {network!r:.60}.")
    if (path := Path(path).expanduser()).suffix != ".safetensors":
        raise InputError(f"a policy's name ends in .safetensors, unlike {path}.")
    require_replaceable(path, POLICY)
    with (
        references(game, code or type(network)) as (game, encoder),
        closing(open_named_game(require_named("game", game), plain(options or {}))) as spec,
    ):
        if role is None and len(spec.roles) > 1:
            raise InputError(f"say which role it plays: {', '.join(spec.roles)}.")
        if (role := role or spec.roles[0]) not in spec.roles:
            raise unknown("role", role, spec.roles)
        view = spec.view(role, view)
        has_no_code = code is None and type(network) is nn.Sequential
        if has_no_code and not as_perceptron(network, spec.views(role)[view]):
            raise InputError(
                "this Sequential is more than linear layers with ReLU or Tanh. "
                "Pass the function that makes it, as code=."
            )
        policy_from(network, spec, role, view, encoder).save(path)
