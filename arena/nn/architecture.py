"""The tables of encoders, trunks and heads, and the parts that a network's keys name."""

from typing import Any, Self

from pydantic import model_validator

from arena.errors import unknown
from arena.nn.encoders.convolutions import Convolutions
from arena.nn.encoders.custom import CustomEncoder
from arena.nn.encoders.encoder import Encoder, Flat
from arena.nn.encoders.patterns import Patterns
from arena.nn.encoders.places import Places
from arena.nn.heads import ActionValueHead, Head
from arena.nn.keys import NetworkKeys
from arena.nn.trunks import Perceptron, Recurrent

ENCODERS: dict[str, type[Encoder]] = {
    "flat": Flat,
    "conv": Convolutions,
    "patterns": Patterns,
    "layout": Places,
}
"""By `network.encoder`. The last that suits a view is its default."""
TRUNKS: list[type[Perceptron]] = [Recurrent]
"""The first that the keys ask for is taken, and otherwise a plain perceptron."""
HEADS: dict[str, type[Head]] = {"policy": Head, "action_values": ActionValueHead}
"""By an algorithm's `outputs`."""


class Architecture(NetworkKeys):
    @property
    def code(self) -> str | None:
        """The user's own encoder, if it is one."""
        return None if self.encoder in ENCODERS else self.encoder

    @property
    def encoder_class(self) -> type[Encoder]:
        return ENCODERS.get(self.encoder, CustomEncoder)

    @property
    def trunk_class(self) -> type[Perceptron]:
        return next((trunk for trunk in TRUNKS if trunk.is_asked_for(self)), Perceptron)

    @model_validator(mode="before")
    @classmethod
    def _keys_imply_their_encoder(cls, values: Any) -> Any:
        given = values if isinstance(values, dict) else {}
        owners = [name for name, encoder in ENCODERS.items() if any(map(given.get, encoder.own_keys))]
        return {"encoder": owners[0]} | values if owners else values

    @model_validator(mode="after")
    def _coherent(self) -> Self:
        if self.code and ":" not in self.code:
            raise unknown("encoder", self.code, [*ENCODERS, "FILE.py:CLASS", "MODULE:CLASS"])
        for name, encoder in ENCODERS.items():
            for key in set(encoder.own_keys) - set(self.encoder_class.own_keys):
                if getattr(self, key):
                    raise ValueError(f'{key} needs encoder = "{name}".')
        self.encoder_class.check(self)
        return self
