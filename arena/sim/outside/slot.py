"""One match of an outside env, written into its row of the shared arrays."""

from collections.abc import Mapping
from contextlib import suppress
from typing import Any

import numpy as np

from arena.draw.frames import Shown
from arena.errors import InputError
from arena.sim.arrangement import FROM_INFO, OWN_RETURN
from arena.sim.outside.adapters import Adapter, Seen, Tick
from arena.sim.outside.layout import Block, Layout, Terms
from arena.sim.outside.survey import shown
from arena.sim.record import LAST_PLACE
from arena.sim.spaces import leaves, without_mask

TICKS_IN_FULL = 200  # after as many again only every second tick is drawn, then every third, and so on


class Slot:
    def __init__(self, layout: Layout, terms: Terms, block: Block, match: int, adapter: Adapter) -> None:
        self.adapter, self.used = adapter, False
        self._layout, self._terms, self._match = layout, terms, match
        self._seat = {agent: seat for seat, agent in enumerate(layout.agents)}
        self._all = block.arrays
        self._arrays = {name: array[match] for name, array in block.arrays.items()}
        self._parts = [
            [(leaf, part[match]) for leaf, part in zip(leaves(space), block.parts[kind], strict=True)]
            for space, kind in zip(layout.observations, layout.kinds, strict=True)
        ]
        self._masks = [
            mask[: each.flags] for mask, each in zip(self._arrays["legal"], layout.actions, strict=True)
        ]
        self._state = block.parts.get("state", [])

    def restart(self, seed: int) -> None:
        seats = len(self._seat)
        self.used, self.seed, self.tick = True, seed, 0
        self.max_ticks = self._terms.max_ticks
        self.seen: list[Seen] = [(None, {})] * seats
        self._movers: Mapping[Any, Seen] = {}
        self._returns, self._last_rewards, self._stayed = [0.0] * seats, [0.0] * seats, [0] * seats
        self._cut_short = self._masked = False
        self._gave_up = np.zeros(seats, np.bool_)
        self._arrays["legal"].fill(True)
        self._picture: list[Shown] = []
        for name in ("rewards", "returns", "outcomes", "metrics", "resigned", "acting", "done"):
            self._arrays[name].fill(0)
        for seat, parts in enumerate(self._parts):
            for _, part in parts:
                part[seat] = 0
        for name in ("over", "timed_out", "staggered"):
            self._all[name][self._match] = False
        self._take(self.adapter.reset(seed))

    def step(self, chosen: list[list[float]]) -> None:
        """`chosen` has each seat's action, as numbers."""
        self._take(self._play(chosen))

    def step_after_forfeit(self, chosen: list[list[float]]) -> None:
        """As in compiled games: that team is last and is paid −1. If others play on, it moves at random."""
        arrays, teams = self._arrays, np.array(self._terms.teams)
        arrays["resigned"][:] = gave_up = np.isin(teams, teams[arrays["resigned"]])
        new, self._gave_up = gave_up & ~self._gave_up, gave_up
        penalties = {agent: -float(new[seat]) for agent, seat in self._seat.items() if gave_up[seat]}
        if len(set(teams[~gave_up])) >= (1 if self._terms.outcome == OWN_RETURN else 2):
            random = np.random.default_rng([self.seed, self.tick])
            for seat in np.flatnonzero(gave_up & arrays["acting"]):
                actions = self._layout.actions[seat]
                draws = random.random((1, actions.width))
                chosen[seat] = actions.at_random(arrays["legal"][seat, None], draws)[0]
            tick = self._play(chosen)
            self._take(tick._replace(rewards={**tick.rewards, **penalties}))
        else:
            self.tick, self._cut_short = self.tick + 1, False
            prizes = {agent: 1.0 for agent, seat in self._seat.items() if not arrays["done"][seat]}
            self._take(Tick({}, prizes | penalties, {}, {}))
        arrays["outcomes"][gave_up] = LAST_PLACE

    def write_state(self) -> None:
        assert self._layout.state is not None
        try:
            state = self.adapter.env.state()
        except Exception:
            if self._movers:
                raise
            return  # many envs have no state once their agents have left, and the last one serves
        for leaf, part in zip(leaves(self._layout.state), self._state, strict=True):
            part[self._match] = leaf.read(state)

    def picture(self) -> list[Shown]:
        if not self._movers or self.tick % (1 + self.tick // TICKS_IN_FULL) == 0:
            with suppress(Exception):  # the picture before serves: drawing must not end a run
                self._picture = [shown(self.adapter.env.render())]
        return self._picture

    def picture_for(self, seat: int) -> list[Shown]:
        return [shown(self.adapter.env.render_for(self._layout.agents[seat]))]

    def action_names(self, seat: int) -> dict[int, str]:
        return dict(self.adapter.env.action_names(self._layout.agents[seat]))

    def _play(self, chosen: list[list[float]]) -> Tick:
        actions = {}
        for agent in self._movers:
            seat = self._seat[agent]
            actions[agent] = self._layout.actions[seat].decode(chosen[seat])
        self.tick += 1
        return self.adapter.step(actions)

    def _take(self, tick: Tick) -> None:
        arrays, movers, cut_short = self._arrays, tick.movers, tick.cut_short
        if movers and self.tick >= self.max_ticks:
            movers, cut_short = {}, {**cut_short, **movers, **self.adapter.bystanders()}
            self._all["staggered"][self._match] = self.max_ticks < self._terms.max_ticks
        for agent, reward in tick.rewards.items():
            if reward:
                seat = self._seat_of(agent)
                reward = reward.item() if hasattr(reward, "item") else float(reward)
                arrays["rewards"][seat] = self._last_rewards[seat] = reward
                arrays["returns"][seat] = self._returns[seat] = self._returns[seat] + reward
        for agent, info in tick.ended.items():
            seat = self._seat_of(agent)
            arrays["done"][seat], self.seen[seat], self._stayed[seat] = True, (None, info), self.tick
        for agent, seen in (*cut_short.items(), *movers.items()):
            self._stayed[self._show(agent, seen)] = self.tick + 1
        self._cut_short |= bool(cut_short)
        if movers.keys() != self._movers.keys():
            acting, done = arrays["acting"], arrays["done"]
            for agent in self._movers:
                acting[self._seat[agent]] = False
            for agent in movers:
                acting[self._seat[agent]], done[self._seat[agent]] = True, False
        self._movers = movers
        self._all["ticks"][self._match] = self.tick
        if not movers:
            self._finish()

    def _show(self, agent: Any, seen: Seen) -> int:
        seat = self._seat_of(agent)
        self.seen[seat] = seen
        observation, actions = without_mask(seen[0]), self._layout.actions[seat]
        try:
            for leaf, part in self._parts[seat]:
                part[seat] = leaf.read(observation)
            mask = actions.find_mask(*seen)
            if mask is not None or self._masked:
                flags, self._masked = self._masks[seat], True
                is_ready = type(mask) is np.ndarray and mask.shape == flags.shape
                flags[...] = mask if is_ready else actions.read_mask(mask)
        except ValueError as fault:
            raise InputError(f"{agent} {fault}") from None
        return seat

    def _seat_of(self, agent: Any) -> int:
        if agent not in self._seat:
            raise InputError(f"{agent} plays, but is not among the env's possible_agents")
        return self._seat[agent]

    def _finish(self) -> None:
        arrays, terms = self._arrays, self._terms
        self._all["over"][self._match], self._all["timed_out"][self._match] = True, self._cut_short
        if not self._cut_short:
            arrays["done"].fill(True)
        by_rule: dict[str, Any] = {
            "return": self._returns,
            OWN_RETURN: self._returns,
            "last_reward": self._last_rewards,
            "survival": self._stayed,
        }
        standing = by_rule.get(terms.outcome) or self._from_infos(terms.outcome.removeprefix(FROM_INFO))
        arrays["outcomes"][:] = (np.bincount(terms.teams, standing) / np.bincount(terms.teams))[terms.teams]
        for column, metric in enumerate(terms.metrics):
            arrays["metrics"][:, column] = self._from_infos(metric)

    def _from_infos(self, key: str) -> list[float]:
        return [float(info.get(key, 0)) for _, info in self.seen]
