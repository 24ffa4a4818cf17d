"""The file of `--js`: a game and its player, for Node or a page's script."""

from collections.abc import Mapping

from arena.nn.policy import Policy
from arena.sim.compiled.spec import CompiledSpec
from arena.web.engine import Exported, describe
from arena.web.network import translate
from arena.web.packing import pack
from arena.web.sources import literal, static

SCRIPT = """// A game and its player, exported from Arena.
// match = arena.start(seed); match.get(field), .set(field, values), .legal(seat), .step(actions);
// arena.choose(match, seat, {{ simulations: 600 }}), or {{ milliseconds: 50 }}.
var arena = (() => {{
{runtime}
const about = {about}, pieces = unpack("{text}", {index});
return {opened};
}})();
if (typeof module == "object") module.exports = arena;
"""
OPENED = "openGame(about, pieces)"
WITH_A_DRAWING = f'{{ ...{OPENED}, about, openDrawing: () => new Compiled(pieces, "drawing", about.bytes) }}'


def script(
    spec: CompiledSpec, player: Exported, bots: list[str], modules: Mapping[str, bytes], tightly: bool
) -> str:
    networks = {
        f"network_{number}": translate(guide)[0].constants
        for number, guide in enumerate(player.guides[role] for role in spec.roles)
        if isinstance(guide, Policy)
    }
    text, index = pack({**modules, "tables": spec.tables.tobytes()}, networks, tightly)
    return SCRIPT.format(
        runtime=static(*["decompress.js"] * tightly, "unpack.js", "wasm.js", "game.js", tightly=tightly),
        about=literal(describe(spec, player, bots)),
        text=text,
        index=literal(index),
        opened=WITH_A_DRAWING if "drawing" in modules else OPENED,
    )
