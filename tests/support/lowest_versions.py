"""Uses every dependency once, as a user would. `make lowest` runs it on the oldest versions that we allow."""

import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

TOYS = Path(__file__).resolve().with_name("outside_toys.py")
SMALL = "--set run.matches=16 --set rating.matches=2 --steps 500"
COMMANDS = [
    f"league tron {SMALL} --set rating.bots=[] --out tron",
    "league --resume tron --steps 1000",
    "match tron tron bot:hugger --matches 4",
    "watch tron --export match.mp4",
    "report tron",
    "export tron --onnx tron.onnx",
    f"league --game TOYS:Blink {SMALL} --set learners.main.network.resize=[32,32] --out pixels",
    "export pixels --onnx pixels.onnx",
    f"league --game TOYS:Tag {SMALL} --set learners.hare.network.memory=true --out teams",
    "export teams:hunter --onnx hunter.onnx --agent hunter_1",
    "export teams:hare --onnx hare.onnx",
    f"league cartpole-dqn {SMALL}",
]

if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        for command in COMMANDS:
            print("arena", command, flush=True)
            words = [word.replace("TOYS", str(TOYS)) for word in command.split()]
            subprocess.run(
                [sys.executable, "-m", "arena", *words], cwd=folder, stdout=subprocess.DEVNULL, check=True
            )
