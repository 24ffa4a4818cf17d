"""Tuning a Tron league with Optuna, which stops the trials that fall behind.

Elo compares players only within one run. So each snapshot is scored against one bot, on the same seeds.

pip install optuna
python examples/tune.py [TRIALS]
"""

import sys
import tempfile

import optuna

import arena

RIVAL, SNAPSHOTS = "bot:voronoi", 4


class Pruner(arena.Callback):
    def __init__(self, trial):
        self.trial, self.pruned = trial, False

    def on_snapshot(self, status):
        self.score = (
            arena.match("tron", [f"{status.run}:{status.snapshot}", RIVAL], matches=400).players[0].score
        )
        self.trial.report(self.score, step=int(status.snapshot.rpartition("-")[2]))
        if self.trial.should_prune():
            self.pruned = True
            status.stop()


def objective(trial, steps, overrides):
    rate = trial.suggest_float("learning_rate", 1e-5, 3e-2, log=True)
    settings = {
        "learning_rate": [rate, rate / 20],
        "entropy": trial.suggest_float("entropy", 1e-3, 0.3, log=True),
    }
    league = {
        "game": {"id": "tron"},
        "rating": {"bots": [], "matches": 2, "finalists": 0},  # the ladder is not needed here
        "learners": {"main": {"settings": settings, "snapshot": {"every": steps // SNAPSHOTS}}},
    }
    with tempfile.TemporaryDirectory() as folder:
        pruner = Pruner(trial)
        arena.train(league, out=folder, steps=steps, overrides=overrides, callbacks=[pruner], progress=False)
    if pruner.pruned:
        raise optuna.TrialPruned
    return pruner.score


def main(trials=20, steps=2_000_000, overrides=None):
    study = optuna.create_study(
        direction="maximize",
        sampler=optuna.samplers.TPESampler(seed=0),
        pruner=optuna.pruners.MedianPruner(n_startup_trials=2, n_warmup_steps=1),
    )
    study.optimize(lambda trial: objective(trial, steps, overrides), trials)
    print(f"{study.best_value:.3f} against {RIVAL}, with {study.best_params}")
    return study


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
