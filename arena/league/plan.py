"""From a league file and the user's overrides to a checked plan. Nothing is written here."""

from collections.abc import Mapping, Sequence
from contextlib import ExitStack
from dataclasses import dataclass, replace
from pathlib import Path
from types import MappingProxyType
from typing import Any
from uuid import uuid4

from arena.errors import InputError
from arena.league.config import LeagueConfig
from arena.league.defaults import suggestions
from arena.league.draft import Draft
from arena.league.guests import load_guests
from arena.league.keys import flattened, look_up, put
from arena.league.league_files import find_league, read_toml, ready_league
from arena.league.recruits import first_policy
from arena.league.settle import require_playable, settle, under_key
from arena.league.stored_game import require_named_again
from arena.matches.seeds import Purpose, draw_seed, stream
from arena.players.policy import Policy, PolicyFile, named_again
from arena.runs.folder import Run
from arena.runs.ledger import Facts
from arena.runs.resolve import find_policy
from arena.sim.behaviour import behaviour
from arena.sim.catalogue import names_code, open_game, short_name
from arena.sim.outside.arrangement import Inherited
from arena.sim.setup import Setup

FREE_ON_RESUME = (
    *("run.time", "run.steps", "run.stop_at", "run.checkpoint_every", "run.replay_megabytes"),
    *("run.device", "run.processes", "run.precision", "game.workers", "game.step_timeout", "game.inferred"),
)
IMPLIED_BY_FORMAT_3 = (("rating.opening", 0), ("game.outcome", "return"))  # it did not store these


@dataclass(frozen=True)
class Plan:
    name: str
    config: LeagueConfig
    setup: Setup
    lessons: list[Setup]
    policies: dict[str, Policy]
    """Each learner's, before any checkpoint is restored."""
    named_code: Sequence[str]

    @property
    def code(self) -> list[str]:
        """The learners' own encoders, and any that the user named for guests."""
        own = [learner.network.code for learner in self.config.learners.values() if learner.network.code]
        return list(dict.fromkeys([*own, *(self.named_code if self.config.guests() else ())]))

    def new_facts(self) -> Facts:
        restarting = [name for name, own in self.config.learners.items() if own.snapshot.then == "reset"]
        views = {str(own.view) for own in self.config.learners.values()}
        return replace(
            Facts.of(self.setup),
            restarting=restarting,
            id=uuid4().hex,
            behaviour=behaviour(self.setup, views, self.config.rating.bots or []),
        )

    def setup_of(self, lesson: int) -> Setup:
        """Where the learners train, once they have passed that many."""
        return [*self.lessons, self.setup][lesson]

    def close(self) -> None:
        for setup in (self.setup, *self.lessons):
            setup.close()


def plan_league(league: str | None, overrides: Mapping[str, Any], code: Sequence[str] = ()) -> Plan:
    """`overrides` are by dotted key. With no league, the game's ready one is taken, if it has one."""
    path = ready_league(overrides.get("game.id")) if league is None else find_league(league)
    return _plan(path.stem if path else None, Draft.read(path, overrides), None, code)


def plan_resumption(
    run: Run, league: str | None, overrides: Mapping[str, Any], code: Sequence[str] = ()
) -> Plan:
    """The command that began a run may be repeated with it, but may change only its budget and device."""
    stored = LeagueConfig.parse(read_toml(run.league_file), str(run.league_file))
    if "game.id" not in overrides and league is None:
        require_named_again(run, stored.game.id)
    draft = Draft.read(
        find_league(league) if league else run.league_file, overrides, as_written=league is None
    )
    typed = [str(value) for _, value in flattened(dict(overrides))]
    for name, learner in stored.learners.items():
        if learner.network.code and league is None:
            trusted = named_again(learner.network.code, [*code, *typed], run.path)
            put(draft.values, ("learners", name, "network", "encoder"), trusted)
    # What was inferred then holds now.
    draft.values["game"] = stored.game.given() | draft.values.get("game", {})
    draft.values.setdefault("rating", {}).setdefault("opening", stored.rating.opening or 0)
    if run.database.facts().has_stakes:
        draft.values["game"].setdefault("outcome", "return")
    if "precision" not in stored.run.model_fields_set:  # it began before there was a choice
        draft.values.setdefault("run", {}).setdefault("precision", "float32")
    plan = _plan(run.path.name, draft, stored if run.newest_checkpoint() else None, code)
    try:
        require_same_league(stored, plan, run)
    except InputError:
        plan.close()
        raise
    return plan


def plan_alike(config: LeagueConfig, code: Sequence[str]) -> Plan:
    """Another rank's, from the leader's settled league. It reads no policy file."""
    return _plan(None, Draft(config.model_dump(mode="json", exclude_none=True), Path(), []), config, code)


def require_same_league(stored: LeagueConfig, plan: Plan, run: Run) -> None:
    wanted, setup, refusal = plan.config, plan.setup, f"{run.path} cannot be resumed"
    # An option that the game has gained since counts as stored at its default.
    defaults = {key: value for key, value in setup.options.items() if key not in setup.changed_options}
    before = dict(flattened(defaults, "game.options.")) | dict(flattened(stored.model_dump()))
    after = dict(flattened(wanted.model_dump()))
    for key in before | after:
        old, new = before.get(key), after.get(key)
        moved = key.endswith(("game.id", ".encoder")) and names_code(str(old)) and names_code(str(new))
        implied = old is None and (key, new) in IMPLIED_BY_FORMAT_3
        free = key.startswith(FREE_ON_RESUME) or key.endswith(".start_from")
        if old != new and not (implied or moved or free):
            raise InputError(
                f"{refusal} with {key} = {new!r:.40}: it began with {old!r:.40}. "
                f"Only these can change: {', '.join(FREE_ON_RESUME)}."
            )
    if _order(stored) != _order(wanted):
        raise InputError(f"{refusal} with its learners or their opponents in another order.")


def _order(config: LeagueConfig) -> list[tuple[str, ...]]:
    return [(name, *learner.opponents) for name, learner in config.learners.items()]


def _plan(name: str | None, draft: Draft, resumed: LeagueConfig | None, code: Sequence[str]) -> Plan:
    with ExitStack() as on_failure:
        config, setup = draft.config(), draft.open_game()
        on_failure.callback(setup.close)
        game = config.game.id
        config = settle(config, setup, game if names_code(game) else setup.id)
        origins = {} if resumed else _origins(config, setup)
        config = with_defaults(config, draft, setup, origins, resumed, code)

        lessons = []
        for number, lesson in enumerate(config.lessons):
            options = setup.changed_options | lesson.options
            folders = dict.fromkeys(lesson.options, draft.folder)
            with under_key(f"lessons.{number}"):
                lessons.append(open_game(game, options, folders, Inherited(**setup.arrangement)))
            on_failure.callback(lessons[-1].close)
            # As for the league's own options, a file's text is stored in place of its path.
            lesson.options.update({key: lessons[-1].options.get(key) for key in lesson.options})
        require_playable(config, setup, lessons)

        policies = {}
        for number, (learner, own) in enumerate(config.learners.items()):
            with under_key(f"learners.{learner}"):
                seed = draw_seed(stream(config.run.seed, Purpose.WEIGHTS, number))
                policies[learner] = first_policy(own, setup, seed, origins.get(learner))
        plan = Plan(name or short_name(setup.id), config, setup, lessons, policies, code)
        for own_setup in () if resumed else (setup, *lessons):
            load_guests(config, own_setup, plan.code)
        on_failure.pop_all()
    return plan


def _origins(config: LeagueConfig, setup: Setup) -> dict[str, PolicyFile]:
    origins = {}
    for name, learner in config.learners.items():
        if learner.start_from:
            role = str(learner.role)
            with under_key(f"learners.{name}.start_from"):
                origins[name] = find_policy(learner.start_from, [role, setup.parent_role(role)])
    return origins


def with_defaults(
    config: LeagueConfig,
    draft: Draft,
    setup: Setup,
    origins: Mapping[str, PolicyFile] = MappingProxyType({}),
    resumed: LeagueConfig | None = None,
    code: Sequence[str] = (),
) -> LeagueConfig:
    """A run that resumes keeps the defaults that it began with, whatever they would be today."""
    cards = {name: file.card() for name, file in origins.items()}
    values, suggested = config.model_dump(), suggestions(config, setup, cards)
    if resumed:
        stored = resumed.model_dump()
        for name in (name for name, learner in resumed.learners.items() if learner.start_from):
            own = [("network", key) for key in stored["learners"][name]["network"]] + [("view",)]
            suggested |= {("learners", name, *key): None for key in own}
        sized_for_a_gpu = [("learners", name, "settings", "minibatch") for name in resumed.learners]
        suggested |= dict.fromkeys([("run", "matches"), *sized_for_a_gpu])
        suggested = {key: look_up(stored, key, value) for key, value in suggested.items()}
    missing = object()
    for key, value in suggested.items():
        if look_up(draft.values, key, missing) is missing and look_up(values, key, missing) is not missing:
            if key[-1] == "encoder" and names_code(value):  # it comes from a stored file, not from the user
                value = named_again(value, code, origins[key[1]].path if key[1] in origins else "the run")
            put(values, key, value)
    return LeagueConfig.parse(values, "the settings given")
