"""Finding stored policies: a file, a pretrained champion, or a run's snapshots."""

from collections.abc import Sequence
from contextlib import suppress
from importlib.resources import files
from pathlib import Path

from arena.errors import InputError, unknown
from arena.nn.policy import PolicyFile, WrongRole
from arena.nn.tensor_file import read_header, read_tensors, within
from arena.runs.folder import CHECKPOINT_FORMAT, Run
from arena.runs.ledger import Member
from arena.sim.catalogue import split_id

NEWEST, NASH = "latest", "nash"
PRETRAINED, SEARCH = "pretrained:", "search:"
WRAPPERS = {
    ".zip": """from stable_baselines3 import PPO
model = PPO.load({path!r})
def act(observation): return model.predict(observation, deterministic=True)[0]""",
    ".pt": """import torch
model = torch.load({path!r}, weights_only=False)  # for a state dict, build your network and load it
def act(observation): return model(torch.tensor(observation["observation"]).float()).argmax(-1)""",
}
WRAPPERS[".pth"] = WRAPPERS[".pt"]


class NoSuchPolicy(InputError):
    """The text names no run and no file."""


def pretrained_games() -> dict[str, Path]:
    """The policies that ship with built-in games, by each game's name without its version."""
    found = Path(str(files("arena_games"))).glob("*/pretrained.safetensors")
    return {path.parent.name: path for path in sorted(found)}


def pretrained_file(game: str) -> Path:
    shipped = pretrained_games()
    if split_id(game)[0] not in shipped:
        raise unknown("pretrained game", game, shipped)
    return shipped[split_id(game)[0]]


def find_policy(text: str, roles: Sequence[str] = ()) -> PolicyFile:
    (first, _), *others = find_policies(text, roles)
    if others:
        raise InputError(
            f"{text} is a mixture of {1 + len(others)} policies, and one is needed here. Name one."
        )
    return first


def find_policies(
    text: str, roles: Sequence[str] = (), any_role: bool = False
) -> list[tuple[PolicyFile, float]]:
    """The policies that a policy file, `RUN` or `RUN:NAME` stands for, with their weights."""
    if text.startswith(SEARCH):
        raise InputError(f"{text} is a search, and a policy is needed here. Name its guide alone.")
    if text.startswith(PRETRAINED):
        return [(PolicyFile.read(pretrained_file(text.removeprefix(PRETRAINED))), 1)]
    path, name = Path(text).expanduser(), None
    if path.is_file():
        _refuse_foreign_model(path)
        return [(PolicyFile.read(path), 1)]
    if not path.exists():
        folder, _, name = text.rpartition(":")  # the last colon: Windows paths have one too
        path = Path(folder).expanduser()
        if not folder or not path.exists():
            raise NoSuchPolicy(f"there is no run or file {text}.")
    run = Run.open(path)
    ledger = run.database.ledger()
    ranked = [ledger.members[number] for number in ledger.order]
    snapshots = [member for member in ranked if member.kind == "snapshot"]

    def as_of_now(member: Member) -> PolicyFile:
        """Until the final, a learner's latest weights have had no chance to show that they are its best."""
        if member.learner in ledger.facts.restarting or not is_unfinished(run):
            return PolicyFile.read(run.policy_file(member.name))
        newest = next(other for other in reversed(ledger.members) if other.learner == member.learner)
        return newest_policy(run, newest)

    if name is not None:
        if any(snapshot.name == name for snapshot in snapshots):
            return [(PolicyFile.read(run.policy_file(name)), 1)]
        if its_own := [snapshot for snapshot in snapshots if snapshot.learner == name]:
            champion = ledger.members[ledger.champion(its_own[0].role) or 0]
            return [(as_of_now(champion if champion.learner == name else its_own[0]), 1)]
        if name not in (NEWEST, NASH):
            learners = dict.fromkeys(str(snapshot.learner) for snapshot in snapshots)
            raise unknown("player", name, [*learners, NEWEST, NASH, *(each.name for each in snapshots)])

    found = [snapshot for snapshot in snapshots if snapshot.role in roles or not roles]
    if not found:
        raise WrongRole(f"{path} has no snapshot{f' for the role {roles[0]!r}' if roles else ''} yet.")
    if len({member.role for member in found}) > 1 and not any_role:
        raise InputError(
            f"{path} has a champion for each role. Name a learner, as {path}:{found[0].learner}."
        )
    role = found[0].role
    if name != NASH:
        chosen = max(ledger.contenders(role)) if name == NEWEST else ledger.champion(role) or 0
        return [(as_of_now(ledger.members[chosen]), 1)]
    numbers = sorted(ledger.snapshots(role))
    paths = [run.policy_file(ledger.members[number].name) for number in numbers]
    mixture = zip(paths, ledger.mixture(numbers).tolist(), strict=True)
    return [(PolicyFile.read(path), weight) for path, weight in mixture if weight]


def is_unfinished(run: Run) -> bool:
    """It was stopped, or is still training."""
    with suppress(InputError):
        if path := run.newest_checkpoint():
            progress = read_header(path, "checkpoint", CHECKPOINT_FORMAT)["progress"]
            return bool(progress["steps"] and progress["steps_at_final"] != progress["steps"])
    return False


def newest_policy(run: Run, snapshot: Member) -> PolicyFile:
    """The learner of that `snapshot`, which is its newest, as it stood at the last checkpoint."""
    file = PolicyFile.read(run.policy_file(snapshot.name))
    with suppress(InputError):  # without a sound checkpoint, a run can still be played
        if path := run.newest_checkpoint():
            header, tensors = read_tensors(path, "checkpoint", CHECKPOINT_FORMAT)
            saved = within(f"learner/{list(header['league']['learners']).index(snapshot.learner)}", tensors)
            if int(saved["steps"]) > (snapshot.steps or 0):
                return PolicyFile(path, file.header, within("published", saved) or within("network", saved))
    return file


def _refuse_foreign_model(path: Path) -> None:
    if wrapper := WRAPPERS.get(path.suffix.lower()):
        raise InputError(
            f"{path} is a pickle, and opening one runs code, so Arena leaves that to you. "
            "Put these lines in mine.py, and name the player "
            f"mine.py:act\n\n{wrapper.format(path=str(path))}\n\n"
            "Add `act.batched = True` to have it called on whole batches."
        )
