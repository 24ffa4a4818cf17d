"""Which of a view's symmetries a learner may rely on. A false one would ruin its training."""

from arena.check.symmetries import Verdict, verdicts
from arena.config.schema import LeagueConfig, LearnerConfig
from arena.errors import InputError
from arena.learn.tied_weights import why_not_symmetric
from arena.sim.catalogue import names_code
from arena.sim.compiled.spec import CompiledSpec
from arena.sim.spec import GameSpec


def safe_to_tie(config: LeagueConfig, learner: LearnerConfig, spec: GameSpec) -> bool | list[int]:
    """The default of `settings.symmetric`, for a network and a game that suit it."""
    if learner.meets_fixed_players or config.lessons or config.game.training_options:
        return False  # other players and other options need not be symmetric
    found = _verdicts(config, learner, spec)
    confirmed = [number for number, verdict in enumerate(found, start=1) if not any(verdict)]
    return len(confirmed) == len(found) or confirmed or False


def left_out(config: LeagueConfig, spec: GameSpec) -> list[str]:
    """Remarks for the user, on symmetries that PPO would use if they had passed their check."""
    remarks = []
    for name, learner in config.learners.items():
        is_narrowed = getattr(learner.settings, "symmetric", True) is not True
        if is_narrowed and not why_not_symmetric(spec, str(learner.role), str(learner.view), learner.network):
            found = _verdicts(config, learner, spec)
            if any(verdict.fault for verdict in found):
                remarks.append(f"{name} does not tie its weights by a symmetry that failed its check.")
            elif any(verdict.doubt for verdict in found):
                remarks.append(
                    f"{name} ties its weights only by symmetries that were checked. "
                    "settings.symmetric = true uses all."
                )
    return remarks


def require_tying_fits(learner: LearnerConfig, spec: GameSpec) -> None:
    if not (wanted := getattr(learner.settings, "symmetric", False)):
        return
    reason = why_not_symmetric(spec, str(learner.role), str(learner.view), learner.network)
    if learner.start_from or learner.imitate:
        reason = "it would undo what start_from or imitate gave the policy"
    if reason:
        raise InputError(f"settings.symmetric must be false here: {reason}.")
    assert isinstance(spec, CompiledSpec)
    count = len(spec.rules.views[str(learner.view)].symmetries)
    if isinstance(wanted, list) and max(wanted) > count:
        raise InputError(f"settings.symmetric: {learner.view} has only {count}, numbered from 1.")


def require_true_symmetries(config: LeagueConfig, name: str, spec: GameSpec, searches: bool) -> None:
    """Those that the learner uses. Search training uses them all."""
    learner = config.learners[name]
    used = searches or getattr(learner.settings, "symmetric", False)
    for number, verdict in enumerate(_verdicts(config, learner, spec) if used else (), start=1):
        if verdict.fault and (not isinstance(used, list) or number in used):
            raise InputError(f"{verdict.fault} Mend it, or take it out.")


def _verdicts(config: LeagueConfig, learner: LearnerConfig, spec: GameSpec) -> list[Verdict]:
    """As with the other costly checks, an installed game is left to its author's `arena check`."""
    if isinstance(spec, CompiledSpec) and names_code(config.game.id):
        return verdicts(spec, str(learner.view))
    return []
