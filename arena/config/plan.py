"""From a league file and the user's overrides to a checked plan. Nothing is written here."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field, replace
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple
from uuid import uuid4

import torch

from arena.accel.backend import Backend
from arena.accel.machine import has_bfloat16
from arena.config.defaults import with_defaults
from arena.config.equilibrium import with_equilibrium_settled
from arena.config.keys import flattened, put, texts_in, under_key
from arena.config.load import LeagueFile, find_league, read_toml, ready_league, refuse_stored_game_code
from arena.config.outsiders import Outsiders, is_recorded_play, players_with_code, trusted_players
from arena.config.resolve import (
    Algorithms,
    algorithms_of,
    card_of,
    require_playable,
    require_variants_fit,
    resolve,
    settings_of,
    with_missing_settings,
)
from arena.config.schema import LeagueConfig, LearnerConfig
from arena.config.symmetries import left_out
from arena.datasets.header import SUFFIX as DATASET
from arena.datasets.reader import Dataset
from arena.datasets.replays import dataset_from_replays
from arena.errors import InputError
from arena.learn.fused_ppo import can_be_fused
from arena.learn.learner import Learner
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.nn.executors.choice import fits_kernels, has_only_boards
from arena.nn.policy import Policy, PolicyFile, resolve_trusted_code
from arena.runs.folder import Run
from arena.runs.ledger import Facts
from arena.runs.policies import find_policy
from arena.sim.arrangement import Inherited
from arena.sim.behaviour import behaviour
from arena.sim.catalogue import names_code, open_game, short_name
from arena.sim.spec import GameSpec

FREE_ON_RESUME = (
    *("run.time", "run.steps", "run.stop_at", "run.checkpoint_every", "run.replay_megabytes"),
    *("run.callbacks", "run.move_time"),
    *("run.device", "run.processes", "run.backend", "run.precision"),
    *("game.workers", "game.step_timeout", "game.inferred"),
)
# Earlier formats did not store these keys. A run without one resumes with any of its values here.
IMPLIED_WHERE_MISSING: dict[str, list[object]] = {
    "rating.opening": [0],
    "game.outcome": ["return"],
    "run.equilibrium": [False, True],
}
FEWEST_SEATS_FOR_BFLOAT16 = 1024  # at once. With fewer, converting costs what the products save


class FixedOpponent(NamedTuple):
    """The one player that a best response trains against. Such a league is not rated."""

    player: str
    greedy: bool
    sides: list[list[bool]]
    """Each way to seat them: which seats are the learners'."""


@dataclass(frozen=True)
class Plan:
    name: str
    config: LeagueConfig
    spec: GameSpec
    lessons: list[GameSpec]
    policies: dict[str, Policy]
    """Each learner's, before any checkpoint is restored."""
    algorithms: Algorithms
    named_code: Sequence[str]
    opponent: FixedOpponent | None = None
    trusted: Mapping[str, str] = field(default_factory=dict)
    remarks: Sequence[str] = ()
    """What was worked out about the game, for the user to read."""
    variants: Sequence[GameSpec] = ()
    """The game under each of its `training_options`. Those are its variants."""

    @property
    def specs(self) -> list[GameSpec]:
        return [self.spec, *self.lessons, *self.variants]

    @property
    def code(self) -> list[str]:
        """The learners' own encoders, and any that the user named for other players."""
        return _encoders(self.config, self.named_code, bool(self.opponent))

    @property
    def training_code(self) -> list[str]:
        """All of the user's code that resuming needs."""
        callbacks = [callback.name for callback in self.config.run.callbacks]
        needed = [*self.code, *self.config.code_keys().values(), *callbacks, *self.trusted.values()]
        return list(dict.fromkeys(needed))

    @property
    def outsiders(self) -> Outsiders:
        return Outsiders(self.code, self.trusted)

    @property
    def fewest_matches(self) -> int:
        """On one rank: each pairing needs a match of its own."""
        return len(self.opponent.sides) if self.opponent else self.config.pairings()

    def algorithm(self, learner: str) -> type[Learner]:
        return self.algorithms[self.config.learners[learner].algorithm]

    def settings(self, learner: str) -> Any:
        return settings_of(self.config.learners[learner], self.algorithms)

    def learns_by_kernels(self, learner: str) -> bool:
        """Whether the CPU kernels could compute its updates."""
        critic = self.config.learners[learner].critic
        return can_be_fused(self.algorithm(learner), self.policies[learner], critic)

    def precision(self, learner: str, device: torch.device, backend: Backend = Backend.TORCH) -> torch.dtype:
        """The type in which the learner's hidden layers multiply."""
        run, policy = self.config.run, self.policies[learner]
        pays = not self.spec.is_slow and run.matches * len(self.spec.seats) >= FEWEST_SEATS_FOR_BFLOAT16
        suits = pays and not policy.card.network.code and has_bfloat16(device)
        setup = self.algorithm(learner).league_setup
        tolerated = setup.tolerates_bfloat16
        if backend is Backend.KERNELS and has_only_boards(policy.network):
            suits, tolerated = has_bfloat16(device), True
        elif backend is Backend.KERNELS and fits_kernels(policy.network) and setup.searches:
            tolerated = not policy.card.rolled  # the values of afterstates lie too close together
        elif backend is Backend.KERNELS and fits_kernels(policy.network):
            suits = suits and self.learns_by_kernels(learner)  # torch would learn from other numbers
        lowered = suits if run.precision == "auto" else run.precision == "bfloat16"
        return torch.bfloat16 if lowered and tolerated else torch.float32

    def new_facts(self) -> Facts:
        config = self.config
        cards = {name: policy.card for name, policy in self.policies.items()}
        return replace(
            Facts.of(self.spec),
            restarting=[name for name, each in config.learners.items() if each.snapshot.then == "reset"],
            id=uuid4().hex,
            simulations={name: card.simulations for name, card in cards.items() if card.simulations},
            behaviour=behaviour(self.spec, config.views_in_play(), config.rated_bots()),
        )

    def spec_of(self, lesson: int) -> GameSpec:
        """For the learners that have passed that many."""
        return [*self.lessons, self.spec][lesson]

    def training_specs(self, lesson: int) -> Sequence[GameSpec]:
        return self.variants or [self.spec_of(lesson)]

    def policy_for(self, learner: str, variant: GameSpec) -> Policy:
        """A network that can take the learner's weights, and plays under those options."""
        card = self.policies[learner].card
        return Policy.untrained(card.resized(variant, card.role, learner), 0)

    def close(self) -> None:
        for spec in self.specs:
            spec.close()


def _encoders(config: LeagueConfig, named: Sequence[str], has_an_opponent: bool = False) -> list[str]:
    encoders = [learner.network.code for learner in config.learners.values() if learner.network.code]
    has_others = has_an_opponent or config.outside_players()
    others = [text for text in named if has_others and text not in config.outside_players()]
    return list(dict.fromkeys([*encoders, *others]))


def plan_league(
    league: str | Mapping[str, Any] | None, overrides: Mapping[str, Any], code: Sequence[str] = ()
) -> Plan:
    """`overrides` are by dotted key. With no league, the game's ready one is taken, if it has one."""
    found = ready_league(overrides.get("game.id")) if league is None else find_league(league)
    name = found.stem if isinstance(found, Path) else None
    return _plan(name, LeagueFile.read(found, overrides), None, code)


def plan_resumption(
    run: Run, league: str | Mapping[str, Any] | None, overrides: Mapping[str, Any], code: Sequence[str] = ()
) -> Plan:
    """The command that began a run may be repeated with it, but may change only its budget and device."""
    stored = LeagueConfig.parse(read_toml(run.league_file), str(run.league_file))
    if league is None:
        if "game.id" not in overrides:
            refuse_stored_game_code(run, stored.game.id)
        file = LeagueFile.read(run.league_file, overrides, as_written=True)
        named = [*code, *texts_in(overrides)]
        _trust_only(file, stored, named, run)
        trusted = trusted_players(file.config(), stored, named, run.path)
    else:
        file, trusted = LeagueFile.read(find_league(league), overrides), None
    # What was inferred then holds now.
    file.values["game"] = stored.game.given() | file.values.get("game", {})
    file.values.setdefault("rating", {}).setdefault("opening", stored.rating.opening or 0)
    if stored.run.equilibrium is not None:
        file.values.setdefault("run", {}).setdefault("equilibrium", stored.run.equilibrium)
    if run.database.format() < 5 and stored.run.move_time == 1 and "run.move_time" not in overrides:
        file.values.get("run", {}).pop("move_time", None)  # the default then, which bound only programs
    if run.database.facts().has_stakes:
        file.values["game"].setdefault("outcome", "return")
    plan = _plan(run.path.name, file, stored if run.newest_checkpoint() else None, code, trusted)
    try:
        require_same_league(stored, plan, run)
    except InputError:
        plan.close()
        raise
    return plan


def _trust_only(file: LeagueFile, stored: LeagueConfig, named: Sequence[str], run: Run) -> None:
    """Replace each class that the stored league names with the user's own name for it."""
    for key, reference in stored.code_keys().items():
        put(file.values, key, resolve_trusted_code(reference, named, run.path))
    if (callbacks := file.config().run.callbacks) == stored.run.callbacks:
        file.values["run"]["callbacks"] = [
            {"name": resolve_trusted_code(each.name, named, run.path), "options": each.options}
            for each in callbacks
        ]


def plan_alike(config: LeagueConfig, code: Sequence[str]) -> Plan:
    """A follower's plan, from the leader's resolved league. It reads no policy file."""
    file = LeagueFile(config.model_dump(mode="json", exclude_none=True), Path(), [])
    return _plan(None, file, config, code)


def require_same_league(stored: LeagueConfig, plan: Plan, run: Run) -> None:
    wanted, spec, refusal = plan.config, plan.spec, f"{run.path} cannot be resumed"
    stored = with_missing_settings(stored, wanted, plan.algorithms)
    # An option that the game has gained since counts as stored at its default.
    defaults = {key: value for key, value in spec.options.items() if key not in spec.changed_options}
    before = dict(flattened(defaults, "game.options.")) | dict(flattened(stored.model_dump(mode="json")))
    after = dict(flattened(wanted.model_dump(mode="json")))
    for key in before | after:
        old, new = before.get(key), after.get(key)
        may_be_code = key.endswith(("game.id", ".encoder", ".algorithm"))
        moved = may_be_code and names_code(str(old)) and names_code(str(new))
        implied = old is None and new in IMPLIED_WHERE_MISSING.get(key, [])
        free = key.startswith(FREE_ON_RESUME) or key.endswith(".start_from")
        moved |= key.endswith(".imitate") and None not in (old, new)
        if old != new and not (implied or moved or free):
            raise InputError(
                f"{refusal} with {key} = {new!r:.40}: it began with {old!r:.40}. "
                f"Only these can change: {', '.join(FREE_ON_RESUME)}. "
                "To change others, begin a new run with start_from. If you named a league that has changed "
                "since, leave its name out."
            )
    if _order(stored) != _order(wanted):
        raise InputError(f"{refusal} with its learners or their opponents in another order.")


def _order(config: LeagueConfig) -> list[tuple[str, ...]]:
    return [(name, *learner.opponents) for name, learner in config.learners.items()]


def _plan(
    name: str | None,
    file: LeagueFile,
    resumed: LeagueConfig | None,
    code: Sequence[str],
    trusted: Mapping[str, str] | None = None,
) -> Plan:
    with ExitStack() as on_failure:
        config = file.config()
        algorithms, spec = algorithms_of(config), file.open_game()
        on_failure.callback(spec.close)
        game = config.game.id
        config = resolve(config, spec, algorithms)
        resumed = resumed and with_missing_settings(resumed, config, algorithms)
        origins = {} if resumed else _origins(config, spec)
        trusted = trusted or {text: text for text in players_with_code(config)}
        outsiders = Outsiders(_encoders(config, code), trusted)
        most_matches = {} if resumed else outsiders.most_matches(config, spec)
        config, remarks = (config, []) if resumed else with_equilibrium_settled(config, spec, algorithms)
        config = with_defaults(config, file, spec, algorithms, origins, resumed, code, most_matches)

        def opened(key: str, changes: dict[str, Any]) -> GameSpec:
            options, folders = spec.changed_options | changes, dict.fromkeys(changes, file.folder)
            with under_key(key):
                other = open_game(game, options, folders, Inherited(**spec.arrangement))
            on_failure.callback(other.close)
            # As for the league's own options, a file's text is stored in place of its path.
            changes.update({name: other.options.get(name) for name in changes})
            return other

        lessons = [opened(f"lessons.{number}", each.options) for number, each in enumerate(config.lessons)]
        variants = [
            opened(f"game.training_options.{number}", each)
            for number, each in enumerate(config.game.training_options)
        ]
        require_playable(config, spec, lessons, algorithms)
        require_variants_fit(config, spec, variants, algorithms)

        policies = first_policies(config, spec, algorithms, origins)
        if not resumed and any(policy.card.rolled for policy in policies.values()):
            remarks = [*remarks, "Dice are rolled for each turn, so the search looks only to the turn's end."]
        remarks = [*remarks, *([] if resumed else left_out(config, spec))]
        if variants:
            remarks = [*remarks, f"Training takes turns among {len(variants)} sets of training_options."]
        name = name or short_name(spec.id)
        plan = Plan(name, config, spec, lessons, policies, algorithms, code, None, trusted, remarks, variants)
        if not resumed:
            for other in (*lessons, *variants):
                outsiders.most_matches(config, other)
            _require_recorded_play_fits(plan)
        on_failure.pop_all()
    return plan


def first_policies(
    config: LeagueConfig, spec: GameSpec, algorithms: Algorithms, origins: Mapping[str, PolicyFile]
) -> dict[str, Policy]:
    """Each learner's: new weights, or those in the file that it starts from."""
    policies, mixed = {}, config.run.equilibrium if spec.head_to_head else False
    for number, (name, learner) in enumerate(config.learners.items()):
        with under_key(f"learners.{name}"):
            seed = draw_seed(stream(config.run.seed, Purpose.WEIGHTS, number))
            card = card_of(learner, spec, algorithms).model_copy(update={"mixed": mixed})
            policies[name] = Policy.untrained(card, seed)
            if name in origins:
                _start_from(policies[name], origins[name], learner, spec)
    return policies


def _start_from(policy: Policy, origin: PolicyFile, learner: LearnerConfig, spec: GameSpec) -> None:
    origin = origin.fitted(spec, policy.card.role, str(learner.start_from))
    earlier = Policy.assemble(origin, [learner.network.encoder])
    wanted, found = (
        (each.card.outputs, each.card.view, {name: tensor.shape for name, tensor in each.tensors().items()})
        for each in (policy, earlier)
    )
    if found != wanted:
        raise InputError(
            f"{learner.start_from} is a {earlier.card.algorithm} policy on {earlier.card.view} with "
            f"the network {earlier.card.network.model_dump(exclude_defaults=True)}. "
            "Give the learner that algorithm, and leave out its view and network."
        )
    policy.take_tensors(earlier.tensors())


def _origins(config: LeagueConfig, spec: GameSpec) -> dict[str, PolicyFile]:
    origins = {}
    for name, learner in config.learners.items():
        if learner.start_from:
            role = str(learner.role)
            with under_key(f"learners.{name}.start_from"):
                origins[name] = find_policy(learner.start_from, [role, spec.parent_role(role)])
    return origins


def _require_recorded_play_fits(plan: Plan) -> None:
    for name, learner in plan.config.learners.items():
        if learner.imitate and is_recorded_play(learner.imitate):
            with under_key(f"learners.{name}.imitate"), TemporaryDirectory() as scratch:
                card, path = plan.policies[name].card, Path(learner.imitate).expanduser()
                if path.suffix != DATASET:
                    replays, path = path, Path(scratch, "replays.npz")
                    dataset_from_replays(replays, plan.spec, card.role, card.view, path)
                Dataset(path, plan.spec, card.role, card.view, learner.imitation.player).require_sound()
