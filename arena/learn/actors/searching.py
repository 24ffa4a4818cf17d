"""AlphaZero's actor: after a random opening it moves by search, and keeps what the search found."""

import numpy as np
import torch
from torch import Tensor

from arena.accel.machine import on_host
from arena.learn.actors.actor import Actor, endings
from arena.learn.context import LearnerContext
from arena.learn.experience.endings import MATCH, Endings, match_keys
from arena.learn.experience.positions import Positions, position_specs
from arena.learn.experience.rollout import Rollout, RolloutPlace
from arena.nn.network import SEAT
from arena.nn.preprocessing import TensorSpec, bytes_of
from arena.search.budget import Budget
from arena.search.device_forest import DeviceForest
from arena.search.guides import PolicyGuide, require_searchable, values_are_tied
from arena.search.player import Searcher
from arena.sim.compiled.simulator import CompiledSimulator, DeviceSimulator
from arena.sim.layouts import layout_of
from arena.sim.simulator import Simulator, end_to_end
from arena.sim.spec import GameSpec

ENDINGS_KEPT, BYTES_OF_ENDINGS = 2**15, 2**25
RECORD = "record"
"""The name under which a position keeps its match's record and then its seat, to be searched again."""


class SearchActor(Actor):
    experience: Rollout

    def __init__(self, context: LearnerContext) -> None:
        super().__init__(context)
        card, spec = self.policy.card, require_searchable(context.spec)
        self.graph_safe, self.view = not on_host(self.device), spec.rules.views[card.view]
        self._guide = PolicyGuide(self.policy, card.role, context.settings.prior_temperature)
        self._budget = Budget(context.settings.simulations)
        self._searcher = Searcher(self._guide, self._budget, self.generator, training=True)
        self._forest: DeviceForest | None = None
        # Unless the mover's value gives everyone's, a search asks what a position is worth to idle seats too.
        self._learns_when_idle = len(spec.roles) > 1 or not values_are_tied(spec, card.values == "outcome")
        self.specs = position_specs(self.view, self.policy.network.head.outputs)
        """Of what it keeps of each position."""
        if context.settings.reanalysis and on_host(self.device):
            self.specs[RECORD] = TensorSpec((spec.dtype.itemsize // 8 + 1,), torch.int64)
        self.last_views: Endings | None = None
        network = self.policy.network
        kinds = {box and box.kind for box in map(layout_of, network.preprocessor.grids)}
        if context.settings.ending_weight and network.encoder.place_features and kinds == {"grid"}:
            room = max(min(ENDINGS_KEPT, BYTES_OF_ENDINGS // bytes_of([self.specs["seen"]])), 1)
            self.last_views = Endings(room, self.specs["seen"], self.device)
            self.specs[MATCH] = TensorSpec((), torch.int64)

    def take_seats(self, spec: GameSpec, rows: int) -> None:
        self.experience = Rollout(self.context.ticks, rows, self.specs, self.device)

    def act(self, sim: Simulator, rows: Tensor, wanted: Tensor) -> None:
        rollout, slot, device = self.experience, 1 + self._tick, self.device
        matches = rows // len(sim.spec.seats)
        opening = self._in_opening(sim)[matches]
        if not self.idle(at_random := wanted & opening):
            sim.submit(rows, at_random, sim.bot_actions("random", rows, at_random))
        kept = wanted & ~opening
        if self._learns_when_idle:
            kept = ~(opening | sim.over[matches] | sim.done.take(rows))
        rollout.acted[slot] = kept
        if self.idle(kept):
            return

        at: RolloutPlace = slot, slice(None)
        if isinstance(sim, DeviceSimulator) and self.graph_safe:
            if self._forest is None or self._forest.sim is not sim:
                self._forest = DeviceForest(sim, self._guide, self._budget)
            actions, policies, values, simulations = self._forest.search(rows, kept, self.generator)
        else:
            at, rows, wanted, kept = (slot, kept.to(device)), rows[kept], wanted[kept], kept[kept]
            searched = self._searcher.search(sim, rows.cpu().numpy())
            actions, policies, values, simulations = (
                torch.from_numpy(each).to(sim.device) for each in searched[:4]
            )
        sim.submit(rows, wanted & kept, actions[:, None])
        self.metrics.add({"simulations": (simulations * kept).sum() / kept.sum().clamp(min=1)})
        seen = sim.observe(self.policy.card.view, rows, kept)
        flags, places = rollout.kept["legal"].shape[2], sim.places.take(rows)
        legal = sim.legal(rows)[:, :flags]
        found = {
            "seen": end_to_end(seen),
            SEAT: places,
            "legal": legal,
            "policy": policies[:, :flags],
            "values": values,
        }
        found |= {MATCH: match_keys(sim, rows)} if self.last_views else {}
        if RECORD in self.specs:
            assert isinstance(sim, CompiledSimulator)
            matches_kept, seats = np.divmod(rows.cpu().numpy(), len(sim.spec.seats))
            found[RECORD] = torch.from_numpy(np.column_stack([sim.words(matches_kept), seats]))
        for name, tensor in found.items():
            rollout.kept[name][at] = tensor.to(device)
        if (counted := self._counted(kept)) is not None:
            vector = self.policy.network.preprocess(seen, {SEAT: places})[0]
            self.policy.network.normaliser.update(vector, counted)

    def reanalyse(self, positions: Positions, count: int) -> None:
        """Search that many stored positions again, so that their policies are the present network's."""
        if RECORD in self.specs and count and len(positions) and self._searcher.has_searched:
            places, policies = positions.draw(count, self.generator)[0].unique(), positions.stored["policy"]
            kept = positions.stored[RECORD][places].numpy()
            found = self._searcher.search_again(kept[:, :-1], kept[:, -1])
            policies[places] = torch.from_numpy(found[:, : policies.shape[1]])

    def after_tick(self, sim: Simulator, rows: Tensor) -> None:
        """A time-out ends the match for a search, and so for what is learned from it."""
        rollout, slot = self.experience, 1 + self._tick
        rollout.ended[slot] = ended = endings(sim, rows)[0]
        if self.last_views and not self.idle(ended):
            self.last_views.add(sim, self.policy.card.view, rows, ended)
        by_outcome = self.policy.card.values == "outcome"
        rollout.rewards[slot] = (sim.placings() * sim.over[:, None] if by_outcome else sim.rewards).take(rows)
        self._tick += 1

    def _in_opening(self, sim: Simulator) -> Tensor:
        """(matches,). Its length follows from the seed, and every length up to the longest is as likely."""
        draws = (sim.seeds % 2**24 * 0x9E3779B1) % 2**32
        return sim.ticks < (draws * (int(self.context.settings.opening) + 1)) >> 32
