"""What the text of a PLAYER says by itself, before anything is opened or run."""

import os
import shlex
from pathlib import Path, PurePath

from arena.errors import InputError
from arena.user_code.references import FROM_PYTHON

BOT, PROGRAM, SEARCH, PRETRAINED = "bot:", "cmd:", "search:", "pretrained:"
ONNX = ".onnx"
FORMS = (
    "bot:NAME, RUN, RUN:NAME, a policy or ONNX file, pretrained:GAME, search:BUDGET:PLAYER, "
    "FILE.py:FUNCTION, FILE.py:CLASS or cmd:COMMAND."
)
WRAPPERS = {
    ".zip": """from stable_baselines3 import PPO
model = PPO.load({path!r})
def act(observation): return model.predict(observation, deterministic=True)[0]""",
    ".pt": """import torch
model = torch.load({path!r}, weights_only=False)  # for a state dict, build your network and load it
def act(observation): return model(torch.tensor(observation["observation"]).float()).argmax(-1)""",
}
WRAPPERS[".pth"] = WRAPPERS[".pt"]


def is_python(text: str) -> bool:
    """A function, a class or an object."""
    prefixed = text.startswith((BOT, PROGRAM, SEARCH))
    return not prefixed and (text.startswith(FROM_PYTHON) or text.rpartition(":")[0].endswith(".py"))


def runs_code(text: str) -> bool:
    return is_python(text) or text.startswith(PROGRAM)


def is_a_word(text: str) -> bool:
    """Where a bot or a kind of opponent may be named too, a bare word is one of those, and never a path."""
    return not (set(text) & set(":/\\") or text.endswith((".safetensors", ".py", ONNX, *WRAPPERS)))


def split_search(text: str) -> tuple[str, str]:
    """`search:BUDGET:` and its guide. For any other player, the first is empty."""
    if not text.startswith(SEARCH):
        return "", text
    budget, _, guide = text.removeprefix(SEARCH).partition(":")
    if not guide:
        raise InputError(
            f"{text} needs a budget and a guide, as in search:600:RUN or search:10ms:bot:random."
        )
    return f"{SEARCH}{budget}:", guide


def in_folder(folder: Path, text: str) -> str:
    """The player that a file in that folder means. A program's own files start there too, if they exist."""
    search, guide = split_search(text)
    if folder == Path() or guide.startswith((BOT, PRETRAINED, FROM_PYTHON)):
        return text
    if not guide.startswith(PROGRAM):
        return search + str(folder / Path(guide).expanduser())
    words = command_words(guide.removeprefix(PROGRAM))
    found = [str(folder / word) if os.path.isfile(folder / word) else word for word in words]  # noqa: PTH113
    return text if found == words else PROGRAM + shlex.join(found)


def command_words(command: str) -> list[str]:
    """As a shell would split them. No shell runs."""
    try:
        return shlex.split(command.replace("\\", "\\\\") if os.name == "nt" else command)
    except ValueError as error:
        raise InputError(f"{PROGRAM}{command}: {error}.") from None


def label_of(text: str) -> str:
    """For results. What was passed in from Python goes by its own name."""
    return text.removeprefix(FROM_PYTHON).removeprefix("__main__:") if text.startswith(FROM_PYTHON) else text


def short_label(text: str) -> str:
    """For a league's ladder, where a path would be too long."""
    search, guide = split_search(text)
    if guide.startswith((BOT, PROGRAM)):
        return search + guide[:40]
    return search + PurePath(label_of(guide)).name.removesuffix(".safetensors")[-30:]


def kind_of(text: str) -> str:
    kinds = {BOT: "bot", PROGRAM: "program", SEARCH: "search"}
    prefixed = (kind for prefix, kind in kinds.items() if text.startswith(prefix))
    return next(prefixed, "function" if is_python(text) else "policy")


def refuse_foreign_model(path: Path) -> None:
    if wrapper := WRAPPERS.get(path.suffix.lower()):
        raise InputError(
            f"{path} is a pickle, and opening one runs code, so Arena leaves that to you. "
            "Put these lines in mine.py, and name the player "
            f"mine.py:act\n\n{wrapper.format(path=str(path))}\n\n"
            "Add `act.batched = True` to have it called on whole batches."
        )
