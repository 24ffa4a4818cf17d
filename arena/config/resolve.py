"""Checking a league against its game, and writing out what depends on the game."""

import os
from collections.abc import Mapping
from contextlib import suppress
from itertools import product
from typing import Any

import torch
from gymnasium.spaces import Discrete

from arena.config.keys import under_key
from arena.config.schema import (
    FROM_THE_POOL,
    GUEST,
    GameConfig,
    LeagueConfig,
    LearnerConfig,
    Opponent,
    Target,
    is_a_bot,
)
from arena.config.symmetries import require_tying_fits
from arena.errors import InputError, unknown
from arena.forms.bot import BOT
from arena.forms.table import is_a_word
from arena.learn.actors.critic import CriticInput
from arena.learn.algorithms import BUILT_IN, find_algorithm
from arena.learn.learner import Learner
from arena.nn.architecture import Architecture
from arena.nn.network import Network
from arena.nn.policy import PolicyCard, outline
from arena.sim.catalogue import names_code
from arena.sim.spec import GameSpec

DEFAULT_SECONDS = 120.0
MOST_PARAMETERS = 100_000_000


Algorithms = Mapping[str, type[Learner]]
"""By the names that a league gives them."""


def algorithms_of(config: LeagueConfig) -> Algorithms:
    """This runs the user's code, once for each."""
    found = dict(BUILT_IN)
    for name, learner in config.learners.items():
        with under_key(f"learners.{name}.algorithm"):
            found[learner.algorithm] = found.get(learner.algorithm) or find_algorithm(learner.algorithm)
    return found


def settings_of(learner: LearnerConfig, algorithms: Algorithms) -> Any:
    return algorithms[learner.algorithm].Settings.parse(learner.settings.model_dump(), "settings")


def with_missing_settings(stored: LeagueConfig, config: LeagueConfig, algorithms: Algorithms) -> LeagueConfig:
    """A setting that the `config`'s algorithms have gained since counts as stored at its plain default."""
    learners = dict(stored.learners)
    for name in learners.keys() & config.learners.keys():
        with suppress(InputError):  # it is another algorithm, which a resume refuses in its own words
            as_now = learners[name].model_copy(update={"algorithm": config.learners[name].algorithm})
            learners[name] = learners[name].model_copy(update={"settings": settings_of(as_now, algorithms)})
    return stored.model_copy(update={"learners": learners})


def resolve(config: LeagueConfig, spec: GameSpec, algorithms: Algorithms) -> LeagueConfig:
    spec.require_known_teams()
    usual = {
        role.replace(":", " ")[:40] if len(spec.roles) > 1 else "main": LearnerConfig() for role in spec.roles
    }
    role_named = dict(zip(usual, spec.roles, strict=False))
    learners = dict(config.learners)
    if learners.keys() <= usual.keys():
        learners |= {name: default for name, default in usual.items() if name not in learners}
    for name, learner in learners.items():
        with under_key(f"learners.{name}"):
            seated = _with_role_and_view(learner, role_named.get(name), spec, list(learners))
            learners[name] = seated.model_copy(update={"settings": settings_of(learner, algorithms)})
    for role in spec.roles:
        if all(learner.role != role for learner in learners.values()):
            raise InputError(f"no learner plays the role '{role}'. Add one with role = \"{role}\".")

    listed = spec.bots if config.rating.bots is None else config.rating.bots
    bots = [text.removeprefix(BOT) for text in listed]
    with under_key("rating.bots"):
        for text in filter(is_a_bot, config.rating.bots or []):
            _check_bot(text, spec)
    for key, target in config.targets().items():
        with under_key(key):
            _check_target(target, spec, list(learners))
    if config.run.time is None and config.run.steps is None:
        config = config.with_run(time=DEFAULT_SECONDS)
    game_id = config.game.id if names_code(config.game.id) else spec.id
    game = GameConfig(
        id=game_id, options=spec.options, training_options=config.game.training_options, **spec.arrangement
    )
    rating = config.rating.model_copy(update={"bots": list(dict.fromkeys(["random", *bots]))})
    return config.model_copy(update={"game": game, "rating": rating, "learners": learners})


def card_of(learner: LearnerConfig, spec: GameSpec, algorithms: Algorithms) -> PolicyCard:
    learned = algorithms[learner.algorithm].league_setup.card_keys(spec, settings_of(learner, algorithms))
    learned["algorithm"] = learner.algorithm.rpartition(":")[2]
    return PolicyCard.for_seat(spec, str(learner.role), str(learner.view), learner.network, **learned)


def require_playable(
    config: LeagueConfig, spec: GameSpec, lessons: list[GameSpec], algorithms: Algorithms
) -> None:
    """For a resolved league: every learner's network can be built, and fits every lesson."""
    if config.run.matches < config.pairings():
        raise InputError(
            f"run.matches: must be at least {config.pairings()}, one for each opponent of each learner."
        )
    for name, learner in config.learners.items():
        with under_key(f"learners.{name}"):
            card = card_of(learner, spec, algorithms)
            algorithms[learner.algorithm].league_setup.check(
                card, settings_of(learner, algorithms), learner.critic
            )
            _require_modest_size(card)
            require_tying_fits(learner, spec)
            needs = _spaces_needed(learner, spec, algorithms)
        for number, lesson in enumerate(lessons):
            fits = set(lesson.roles) == set(spec.roles) and learner.view in lesson.views(str(learner.role))
            if not fits or _spaces_needed(learner, lesson, algorithms) != needs:
                raise InputError(
                    f"lessons.{number}: its options change the roles, or what {name} observes or does. "
                    "One network plays every lesson, so its view, and its critic's, must keep their shape."
                )


def require_variants_fit(
    config: LeagueConfig, spec: GameSpec, variants: list[GameSpec], algorithms: Algorithms
) -> None:
    """Each learner's weights must serve under each of the `training_options`."""
    for (number, variant), (name, learner) in product(enumerate(variants), config.learners.items()):
        with under_key(f"game.training_options.{number}"):
            card = card_of(learner, spec, algorithms)
            if set(variant.roles) != set(spec.roles) or card.view not in variant.views(card.role):
                raise InputError(f"these options change the roles, or take away {name}'s view.")
            needs, given = (_spaces_needed(learner, each, algorithms) for each in (spec, variant))
            if card.network.encoder_class.takes_any_size and learner.critic == "shared":
                card.resized(variant, card.role, name).require_fit(variant, card.role, name)
            elif needs != given:
                raise InputError(
                    f"{name} needs {'; '.join(needs)}, and these options give {'; '.join(given)}. "
                    "Several sizes need a view with a layout, the encoder 'layout', and the shared critic."
                )


def _require_modest_size(card: PolicyCard) -> None:
    """Counted before any weight is made."""
    seen, shape = card.observation.build(), card.network
    if shape.code:  # the size of a user's encoder is not ours to limit
        seen, shape = Discrete(1), Architecture(hidden=shape.hidden)
    with torch.device("meta"):
        network = Network(seen, card.distribution().outputs, shape, card.head_class)
    if (count := network.parameter_count) > MOST_PARAMETERS:
        raise InputError(
            f"its network would have {count:,} parameters, and the limit is {MOST_PARAMETERS:,}. "
            "Make network.hidden smaller."
        )


def _spaces_needed(learner: LearnerConfig, spec: GameSpec, algorithms: Algorithms) -> list[str]:
    card = card_of(learner, spec, algorithms)
    critic = [CriticInput(learner.critic, card, spec).space] if learner.critic != "shared" else []
    return [outline(space) for space in (card.observation.build(), card.actions.build(), *critic)]


def _with_role_and_view(
    learner: LearnerConfig, namesake: str | None, spec: GameSpec, learners: list[str]
) -> LearnerConfig:
    role = learner.role or (spec.roles[0] if len(spec.roles) == 1 else namesake)
    if role is None:
        raise InputError(f"say which role it plays: {', '.join(spec.roles)}.")
    if role not in spec.roles:
        raise unknown("role", role, spec.roles)
    for opponent in learner.opponents:
        _check_opponent(opponent, spec, learners)
    rivals = [text for text, weight in learner.opponents.items() if weight and text != "self"]
    if learner.snapshot.at_score is not None and not (spec.head_to_head and rivals):
        raise InputError("snapshot.at_score needs a rival in training, other than the learner itself.")
    return learner.model_copy(update={"role": role, "view": spec.view(role, learner.view)})


def _check_opponent(text: str, spec: GameSpec, learners: list[str]) -> None:
    known = ["self", *FROM_THE_POOL, *(BOT + bot for bot in spec.bots)]
    known += [f"learner:{name}" for name in learners]
    kind, name = Opponent.parse(text)
    if kind in FROM_THE_POOL and name:
        if name not in learners:
            raise unknown("learner", name, learners)
    elif text not in known and not (kind == GUEST and name):
        _refuse_bare_path(text)
        raise unknown("opponent", text, [*known, "any PLAYER"])


def _check_bot(text: str, spec: GameSpec) -> None:
    known = [BOT * text.startswith(BOT) + bot for bot in spec.bots]
    if text not in known:
        _refuse_bare_path(text)
        raise unknown("bot", text, known)


def _refuse_bare_path(text: str) -> None:
    if text and is_a_word(text) and os.path.exists(text):  # noqa: PTH110
        raise InputError(f"for the run or file {text}, write ./{text}")


def _check_target(target: Target, spec: GameSpec, learners: list[str]) -> None:
    if target.against is not None and is_a_bot(target.against):
        _check_bot(target.against, spec)
    for kind, name, known in (("metric", target.metric, spec.metrics), ("learner", target.learner, learners)):
        if name is not None and name not in known:
            raise unknown(kind, name, known)
    if target.score is not None and target.against is None:
        raise InputError(f'a score needs a rival, such as against = "{BOT}{spec.bots[-1]}".')
