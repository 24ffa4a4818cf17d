"""Defaults that suit the game at hand. Whatever the league file or a flag says comes first."""

import math
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from types import MappingProxyType
from typing import Any

from arena.config.gpu_sizes import minibatch_key, sizes_for_a_gpu
from arena.config.keys import Key, look_up, put
from arena.config.load import LeagueFile
from arena.config.resolve import Algorithms
from arena.config.schema import LeagueConfig, LearnerConfig, Opponent
from arena.config.symmetries import safe_to_tie
from arena.errors import InputError
from arena.forms.table import parse_player
from arena.learn.algorithms import default_keys
from arena.learn.learner import Learner
from arena.nn.architecture import ENCODERS
from arena.nn.encoders.encoder import Task
from arena.nn.policy import PolicyCard, PolicyFile, resolve_trusted_code
from arena.players.player import Player
from arena.sim.catalogue import names_code
from arena.sim.devices import simulates_on_a_gpu
from arena.sim.random_play import allocations_a_tick
from arena.sim.spaces import Leaf, leaves
from arena.sim.spec import USUAL_RECORD, GameSpec, Pace

DECISIONS_AN_UPDATE = 2048
MOST_TRAINING_MATCHES = 64  # with more, a rollout is too few ticks for a late reward to reach its cause
# Pictures are slow to draw, so a run has few. It needs its updates, and its first whole matches, sooner.
MOST_MATCHES_WITH_PICTURES, PICTURES_AN_UPDATE = 16, 512
FEWEST_A_PAIRING, MOST_A_PAIRING, SHARE_A_PAIRING = 500, 16_000, 0.02  # decisions, and of the run's
FEWEST_FOR_A_SLOW_PLAYER, MOST_COPIES = 16, 256  # matches at once, in training
# Numbers a seat, and allocations a tick. Past these or the usual record, a compiled game gets fewer matches.
USUAL_ACTIONS, USUAL_OBSERVED, USUAL_ALLOCATIONS = 512, 4096, 256
FEWEST_MATCHES, SMALLEST_MINIBATCH = 8, 256


def with_defaults(
    config: LeagueConfig,
    file: LeagueFile,
    spec: GameSpec,
    algorithms: Algorithms,
    origins: Mapping[str, PolicyFile] = MappingProxyType({}),
    resumed: LeagueConfig | None = None,
    code: Sequence[str] = (),
    most_matches: Mapping[str, int] = MappingProxyType({}),
) -> LeagueConfig:
    """A run that resumes keeps the defaults that it began with, whatever they would be today.

    `most_matches` says how many each guest and teacher plays at once.
    """
    cards = {name: origin.card() for name, origin in origins.items()}
    values, suggested = config.model_dump(mode="json"), _suggestions(config, file, spec, cards, algorithms)
    limits = _sizes_for_a_large_game(config, spec, suggested)
    limits |= _sizes_for_slow_players(config, suggested | limits, most_matches)
    ready = {minibatch_key(name): config.learners[name].settings.minibatch for name in file.sized_for_a_cpu}
    suggested |= limits | ready
    if not (resumed or limits) and _grows_for_a_gpu(config, spec, algorithms):
        suggested |= sizes_for_a_gpu(config, spec, _most_observed(config, spec), suggested)
    if resumed:
        stored = resumed.model_dump()
        for name in (name for name, learner in resumed.learners.items() if learner.start_from):
            inherited = [("network", key) for key in stored["learners"][name]["network"]] + [("view",)]
            suggested |= {("learners", name, *key): None for key in inherited}
        sized_for_a_gpu = map(minibatch_key, resumed.learners)
        suggested |= dict.fromkeys([("run", "matches"), ("run", "ticks"), *sized_for_a_gpu])
        suggested = {key: look_up(stored, key, value) for key, value in suggested.items()}
    missing = object()
    for key, value in suggested.items():
        is_open = key in ready or look_up(file.values, key, missing) is missing
        if is_open and look_up(values, key, missing) is not missing:
            if key[-1] == "encoder" and names_code(value):  # it comes from a stored file, not from the user
                where = origins[key[1]].path if key[1] in origins else "the run"
                value = resolve_trusted_code(value, code, where)
            put(values, key, value)
    return LeagueConfig.parse(values, "the settings given")


def _grows_for_a_gpu(config: LeagueConfig, spec: GameSpec, algorithms: Algorithms) -> bool:
    """A search fills a GPU as it is."""
    searches = any(algorithms[each.algorithm].league_setup.searches for each in config.learners.values())
    if searches or "matches" in config.run.model_fields_set:
        return False
    return simulates_on_a_gpu(config.run.device, spec, config.bots_in_play(), config.views_to_try())


def _suggestions(
    config: LeagueConfig,
    file: LeagueFile,
    spec: GameSpec,
    cards: dict[str, PolicyCard],
    algorithms: Algorithms,
) -> dict[Key, Any]:
    """For a resolved league. `cards` describes the policy that each learner starts from, if it has one."""
    found = dict(_sizes(config, spec, spec.pace)) if spec.pace else {}
    for name, learner in config.learners.items():
        mixes = bool(config.run.equilibrium) and learner.plays_only_itself
        no_rolls = look_up(file.values, ("learners", name, "settings", "rolled"), None) == []
        by_tree = no_rolls or bool(learner.imitate) or (name in cards and not cards[name].rolled)
        suggested = dict(_learner_defaults(learner, spec, algorithms[learner.algorithm], mixes, not by_tree))
        sizes = {key: suggested.pop(key) for key in list(suggested) if key[0] == "run"}
        found |= sizes | {key: suggested.pop(key) for key in list(suggested) if key[0] == "rating"}
        is_open = look_up(file.values, ("learners", name, "settings", "symmetric"), None) is None
        if is_open and suggested.get(("settings", "symmetric")):
            suggested["settings", "symmetric"] = safe_to_tie(config, learner, spec)
        if name in cards:
            suggested |= {("network", key): value for key, value in cards[name].network.model_dump().items()}
            suggested[("view",)] = cards[name].view
        found |= {("learners", name, *key): value for key, value in suggested.items()}
    return found


def _sizes_for_a_large_game(
    config: LeagueConfig, spec: GameSpec, suggested: dict[Key, Any]
) -> dict[Key, Any]:
    """Fewer matches at once, so that an update and a checkpoint take the usual time and memory."""
    if spec.is_slow or "matches" in config.run.model_fields_set:
        return {}
    by_seat = max(spec.most_flags / USUAL_ACTIONS, _most_observed(config, spec) / USUAL_OBSERVED)
    times_usual = max(spec.bytes_a_match / USUAL_RECORD, by_seat * len(spec.seats) / 2)
    times_usual = max(times_usual, allocations_a_tick(spec) / USUAL_ALLOCATIONS)
    if (fewer := 2 ** math.ceil(math.log2(times_usual))) <= 1:
        return {}
    matches = suggested.get(("run", "matches"), config.run.matches) // fewer
    sizes: dict[Key, Any] = {("run", "matches"): max(matches, FEWEST_MATCHES, config.pairings())}
    for name, learner in config.learners.items():
        usual = suggested.get(key := minibatch_key(name), learner.settings.minibatch)
        sizes[key] = max(usual // fewer, min(usual, SMALLEST_MINIBATCH))
    return sizes


def _sizes_for_slow_players(
    config: LeagueConfig, suggested: dict[Key, Any], most_matches: Mapping[str, int]
) -> dict[Key, Any]:
    """Fewer matches at once, and longer rollouts, so that such a player still gets its whole share."""
    shares = Counter[str]()
    for learner in config.learners.values():
        shares[learner.imitate or ""] += 1
        for text, weight in learner.opponents.items():
            shares[Opponent.parse(text).name] += weight / sum(learner.opponents.values())  # type: ignore[assignment]
    limits = {}
    for text, most in most_matches.items():
        if most < Player.most_matches and shares[text]:
            in_all = max(most, FEWEST_FOR_A_SLOW_PLAYER) * len(config.learners) / shares[text]
            limits[text] = max(int(in_all), config.pairings())
    given = "matches" in config.run.model_fields_set
    matches = config.run.matches if given else suggested.get(("run", "matches"), config.run.matches)
    slowest = min(limits, key=limits.__getitem__, default=None)
    if slowest is None or matches <= (limit := limits[slowest]):
        return {}
    if not given:
        return {("run", "matches"): limit, ("run", "ticks"): _ticks_an_update(limit)}
    if most_matches[slowest] == 1 and matches > MOST_COPIES * limit // FEWEST_FOR_A_SLOW_PLAYER:
        raise InputError(
            f"run.matches: {parse_player(slowest).label} needs a process or a copy of itself for each of "
            f"its matches, and the limit is {MOST_COPIES}. Leave run.matches out, or lower it."
        )
    return {}


def _most_observed(config: LeagueConfig, spec: GameSpec) -> int:
    return max(math.prod(leaf.shape) for leaf in _observed_leaves(config, spec))


def _observed_leaves(config: LeagueConfig, spec: GameSpec) -> Iterator[Leaf]:
    for learner in config.learners.values():
        yield from leaves(spec.views(str(learner.role))[str(learner.view)])


def _ticks_an_update(matches: int, movers_a_tick: float = 1, decisions: int = DECISIONS_AN_UPDATE) -> int:
    return max(8, min(128, math.ceil(decisions / matches / movers_a_tick)))


def _sizes(config: LeagueConfig, spec: GameSpec, pace: Pace) -> Iterator[tuple[Key, Any]]:
    pictures = any(leaf.is_picture() for leaf in _observed_leaves(config, spec))
    usual = min(spec.most_matches, MOST_MATCHES_WITH_PICTURES if pictures else MOST_TRAINING_MATCHES)
    matches = config.run.matches if "matches" in config.run.model_fields_set else usual
    yield ("run", "matches"), max(matches, config.pairings())
    decisions = PICTURES_AN_UPDATE if pictures else DECISIONS_AN_UPDATE
    yield ("run", "ticks"), _ticks_an_update(matches, pace.movers_a_tick, decisions)
    steps = min(config.run.steps or math.inf, (config.run.time or math.inf) * pace.decisions_a_second)
    rated = min(max(SHARE_A_PAIRING * steps, FEWEST_A_PAIRING), MOST_A_PAIRING) / pace.decisions_a_match
    yield ("rating", "matches"), max(1, min(32, round(rated)))
    yield ("rating", "rivals"), 4 if rated >= 8 else 2
    yield ("rating", "finalists"), 4 if rated >= 16 else 2 if rated >= 4 else 1


def _learner_defaults(
    learner: LearnerConfig, spec: GameSpec, algorithm: type[Learner], mixes: bool, may_search_turns: bool
) -> Iterator[tuple[Key, Any]]:
    role, network = str(learner.role), learner.network
    task = Task(spec, role, str(learner.view), algorithm.league_setup.searches, may_search_turns)
    if "encoder" not in network.model_fields_set:
        name = next(name for name in reversed(ENCODERS) if ENCODERS[name].suits(task, network))
        network = network.model_copy(update={"encoder": name})
    encoder = network.encoder_class
    yield ("network", "encoder"), network.encoder
    yield from ((("network", key), value) for key, value in encoder.defaults(task, network).items())
    yield ("imitation", "keep"), bool(learner.imitate)
    if not spec.views_are_relative and (seats := int(spec.plays(role).sum())) > 1:
        yield ("network", "seats"), seats
    untrained = not (learner.imitate or learner.start_from)
    table = default_keys(algorithm, task, network, bool(learner.imitate), mixes, untrained)
    for name in ("settings", "network", "run", "rating"):
        yield from (((name, key), value) for key, value in table.pop(name, {}).items())
    yield from (((key,), value) for key, value in table.items())
