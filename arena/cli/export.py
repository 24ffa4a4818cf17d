"""`arena export`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from arena.cli.flags import AsJson, Code
from arena.terminal import console, print_json, say, table


def export(
    player: Annotated[str, Argument(metavar="PLAYER", help="RUN, RUN:NAME or a policy file.")],
    onnx: Annotated[Path, Option(metavar="FILE", help="The ONNX file to write.")],
    agent: Annotated[
        str | None, Option(metavar="NAME", help="The seat to play, for a policy that several share.")
    ] = None,
    code: Code = None,
    as_json: AsJson = False,
) -> None:
    """Write a policy as one ONNX file, to run without Arena."""
    from arena.evaluation.resolve import find_policy
    from arena.nn.onnx_file import write_onnx
    from arena.nn.policy import Policy

    inputs, outputs = write_onnx(Policy.assemble(find_policy(player), code or ()), onnx, agent)
    if as_json:
        print_json({"onnx": str(onnx), "inputs": inputs, "outputs": outputs})
        return
    out = console()
    say(out, f"Wrote {onnx}\n")
    rows = [
        (kind, name, port["dtype"], f"({', '.join(map(str, port['shape']))})")
        for kind, ports in (("input", inputs), ("output", outputs))
        for name, port in ports.items()
    ]
    out.print(table(["", "name", "type", "shape"], rows, left=range(4)))
