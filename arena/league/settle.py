"""Checking a league against its game, and writing out what depends on the game."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from gymnasium.spaces import Discrete

from arena.errors import InputError, unknown
from arena.league.config import GameConfig, LeagueConfig, LearnerConfig, Target
from arena.league.opponents import FROM_THE_POOL, GUEST, Opponent
from arena.learn.critic import Outlook
from arena.learn.settings import PPOSettings
from arena.players.architecture import Architecture
from arena.players.network import Network
from arena.players.policy import PolicyCard, outline
from arena.sim.setup import Setup

DEFAULT_SECONDS = 120.0
MOST_PARAMETERS = 100_000_000


@contextmanager
def under_key(key: str) -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise type(error)(f"{key}: {error}") from None


def settle(config: LeagueConfig, setup: Setup, game_id: str) -> LeagueConfig:
    setup.require_known_teams()
    usual = {
        role.replace(":", " ")[:40] if len(setup.roles) > 1 else "main": LearnerConfig()
        for role in setup.roles
    }
    role_named = dict(zip(usual, setup.roles, strict=False))
    learners = config.learners
    if learners.keys() <= usual.keys():
        learners = learners | {name: own for name, own in usual.items() if name not in learners}
    for name, learner in learners.items():
        with under_key(f"learners.{name}"):
            learners = learners | {name: _learner(learner, role_named.get(name), setup, list(learners))}
    for role in setup.roles:
        if all(learner.role != role for learner in learners.values()):
            raise InputError(f"no learner plays the role '{role}'. Add one with role = \"{role}\".")

    bots = [
        bot.removeprefix("bot:") for bot in (setup.bots if config.rating.bots is None else config.rating.bots)
    ]
    for bot in bots:
        if bot not in setup.bots:
            raise InputError(f"rating.bots: {unknown('bot', bot, setup.bots)}")
    for key, target in config.targets().items():
        with under_key(key):
            _check_target(target, setup, list(learners))
    unbounded = config.run.time is None and config.run.steps is None
    return config.model_copy(
        update={
            "game": GameConfig(id=game_id, options=setup.options, **setup.arrangement),
            "run": config.run.model_copy(update={"time": DEFAULT_SECONDS} if unbounded else {}),
            "rating": config.rating.model_copy(update={"bots": list(dict.fromkeys(["random", *bots]))}),
            "learners": learners,
        }
    )


def card_of(learner: LearnerConfig, setup: Setup) -> PolicyCard:
    return PolicyCard.for_seat(
        setup, str(learner.role), str(learner.view), learner.network, learner.algorithm
    )


def require_playable(config: LeagueConfig, setup: Setup, lessons: list[Setup]) -> None:
    """For a settled league: every learner's network can be built, and fits every lesson."""
    if config.run.matches < config.pairings():
        raise InputError(
            f"run.matches: must be at least {config.pairings()}, one for each opponent of each learner."
        )
    for name, learner in config.learners.items():
        with under_key(f"learners.{name}"):
            _require_modest_size(learner, setup)
            needs = _needs(learner, setup)
        for number, lesson in enumerate(lessons):
            fits = set(lesson.roles) == set(setup.roles) and learner.view in lesson.views(str(learner.role))
            if not fits or _needs(learner, lesson) != needs:
                raise InputError(
                    f"lessons.{number}: its options change the roles, or what {name} observes or does. "
                    "One network plays every lesson, so its view, and its critic's, must keep their shape."
                )


def _require_modest_size(learner: LearnerConfig, setup: Setup) -> None:
    """Counted before any weight is made."""
    card = card_of(learner, setup)
    seen, shape = card.observation.build(), card.network
    if shape.code:  # the size of a user's encoder is not ours to limit
        seen, shape = Discrete(1), Architecture(hidden=shape.hidden)
    with torch.device("meta"):
        network = Network(seen, card.distribution().outputs, shape)
    if (count := sum(own.numel() for own in network.parameters())) > MOST_PARAMETERS:
        raise InputError(
            f"its network would have {count:,} parameters, and the limit is {MOST_PARAMETERS:,}. "
            "Make network.hidden smaller."
        )


def _needs(learner: LearnerConfig, setup: Setup) -> list[str]:
    card = card_of(learner, setup)
    critic = [Outlook(learner.critic, card, setup).space] if learner.critic != "shared" else []
    return [outline(space) for space in (card.observation.build(), card.actions.build(), *critic)]


def _learner(
    learner: LearnerConfig, namesake: str | None, setup: Setup, learners: list[str]
) -> LearnerConfig:
    role = learner.role or (setup.roles[0] if len(setup.roles) == 1 else namesake)
    if role is None:
        raise InputError(f"say which role it plays: {', '.join(setup.roles)}.")
    if role not in setup.roles:
        raise unknown("role", role, setup.roles)
    for opponent in learner.opponents:
        _check_opponent(opponent, setup, learners)
    rivals = [text for text, weight in learner.opponents.items() if weight and text != "self"]
    if learner.snapshot.at_score is not None and not (setup.head_to_head and rivals):
        raise InputError("snapshot.at_score needs a rival in training, other than the learner itself.")
    actions = setup.actions(role)
    if learner.algorithm == "dqn" and not isinstance(actions.space, Discrete):
        raise InputError(f"DQN needs Discrete actions, not {type(actions.space).__name__}. Use PPO.")
    if (
        isinstance(learner.settings, PPOSettings)
        and learner.settings.spread is not None
        and not actions.continuous
    ):
        raise InputError("settings.spread is for continuous actions, and these are discrete.")
    return learner.model_copy(update={"role": role, "view": setup.view(role, learner.view)})


def _check_opponent(text: str, setup: Setup, learners: list[str]) -> None:
    known = ["self", *FROM_THE_POOL, *(f"bot:{bot}" for bot in setup.bots)]
    known += [f"learner:{name}" for name in learners]
    kind, name = Opponent.parse(text)
    if kind in FROM_THE_POOL and name:
        if name not in learners:
            raise unknown("learner", name, learners)
    elif text not in known and not (kind == GUEST and name):
        raise unknown("opponent", text, [*known, f"{GUEST}:PATH"])


def _check_target(target: Target, setup: Setup, learners: list[str]) -> None:
    bots = [f"bot:{bot}" for bot in setup.bots]
    for kind, name, known in (
        ("bot", target.against, bots),
        ("metric", target.metric, setup.metrics),
        ("learner", target.learner, learners),
    ):
        if name is not None and name not in known:
            raise unknown(kind, name, known)
    if target.score is not None and target.against is None:
        raise InputError(f'a score needs a rival, such as against = "{bots[-1]}".')
