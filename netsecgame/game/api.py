"""The object API: an `Action` in, an `Observation` out."""

import dataclasses
import json
import re
import secrets
from collections import defaultdict
from collections.abc import Sequence
from typing import Any

import numpy as np

from netsecgame.defense import sensors
from netsecgame.defense.defender import Defender
from netsecgame.defense.monitor import Monitor
from netsecgame.errors import InputError, suggest
from netsecgame.game import episode, rules
from netsecgame.game.addresses import move_addresses
from netsecgame.game.layout import LOGFILE_ITEM, Layout, new_layout
from netsecgame.game.moves import Move, Outcome, Verb
from netsecgame.game.state import Player, World, new_player, new_world
from netsecgame.game.translation import Translator
from netsecgame.game_components import (
    IP,
    LOGFILE,
    Action,
    AgentRole,
    AgentStatus,
    Data,
    Observation,
)
from netsecgame.jit import kernel
from netsecgame.primitives.randomness import MAX_SEED, STREAM
from netsecgame.primitives.records import Array, Record, grown, new
from netsecgame.scenario.loading import ScenarioSource, load_scenario
from netsecgame.scenario.model import NONE

END_REASONS = {
    Outcome.WON: AgentStatus.Success,
    Outcome.DETECTED: AgentStatus.Fail,
    Outcome.TIMED_OUT: AgentStatus.TimeoutReached,
}


@kernel
def _begin(layout: Layout, world: World, monitor: Monitor, stream: Record) -> None:
    episode.restore_world(layout, world)
    sensors.warm_up(monitor, stream)


@kernel
def _seat(layout: Layout, world: World, player: Player, stream: Record) -> None:
    episode.seat_player(layout, world, player, stream)


@kernel
def _play(
    layout: Layout, world: World, player: Player, move: Move, monitor: Monitor, stream: Record
) -> None:
    rules.act(layout, world, player, move)
    if player.seat.attacker:
        episode.sense(layout, world, player, move, monitor, stream)


@kernel
def _respond(monitor: Monitor, verdicts: Array) -> bool:
    return sensors.respond(monitor, verdicts)


@kernel
def _judge(layout: Layout, world: World, player: Player, detected: bool) -> int:
    return episode.judge(layout, world, player, detected)


class Game:
    """One world, and the players who act in it in any order.

    `players` lists their roles; methods name a player by its role or its position in that list.
    """

    def __init__(
        self,
        scenario: ScenarioSource = "enterprise",
        defender: str = "none",
        players: Sequence[str] = (AgentRole.Attacker,),
        seed: int | None = None,
    ) -> None:
        self.scenario = load_scenario(scenario)
        self.roles = [_role(role) for role in ([players] if isinstance(players, str) else players)]
        self._defender = Defender(self.scenario, defender)
        self._layout = new_layout(self.scenario)
        self._first_names = self._layout.names
        self._translator = Translator(self.scenario, self._first_names)
        self._world = new_world(self._layout)
        self._players = [
            new_player(self.scenario, self._layout, role, number)
            for number, role in enumerate(self.roles)
        ]
        if not self._players:
            raise InputError("a game needs a player; list at least one role")
        self._stream = new(STREAM)
        self.reset(secrets.randbits(63) if seed is None else seed)

    def reset(self, seed: int | None = None, randomize_topology: bool = False) -> Observation:
        """Start an episode and return the first player's view. With no seed, draws continue."""
        if seed is not None and not (isinstance(seed, int | np.integer) and 0 <= seed <= MAX_SEED):
            raise InputError(f"a seed is a whole number from 0 to 2**63 - 1, not {seed!r}")
        if randomize_topology and not self.scenario.spec.dynamic_addresses:
            raise InputError("randomize_topology needs `dynamic_addresses: true` in the scenario")
        if seed is not None:
            generator = np.random.default_rng(seed)
            self._stream.state = generator.integers(MAX_SEED)
            if randomize_topology:
                names = move_addresses(self.scenario, self._first_names, generator)
                self._layout = self._layout._replace(names=names)
                self._translator = Translator(self.scenario, names)
        _begin(self._layout, self._world, self._defender.monitor, self._stream)
        self._settle_alarms()
        for player in self._players:
            _seat(self._layout, self._world, player, self._stream)
        self._logs: dict[int, list[str]] = defaultdict(list)
        self._logs_seen: list[dict[int, Data]] = [{} for _ in self._players]
        return self.observe()

    def step(self, action: Action, player: int | str = 0) -> Observation:
        number = self._number(player)
        if self._outcome(number) != Outcome.PLAYING:
            raise InputError(f"the {self.roles[number]}'s episode is over; call reset()")
        move = self._translator.move(action)
        if move.verb == Verb.BlockIP:
            self._make_room_for_a_block()
        actor, monitor = self._players[number], self._defender.monitor
        monitor.clock.caught_on = NONE
        _play(self._layout, self._world, actor, move, monitor, self._stream)
        self._settle_alarms()
        self._write_logs(number, action, move)
        # Where a player defends, alarms are its observations and end nothing.
        detected = monitor.clock.caught_on != NONE and AgentRole.Defender not in self.roles
        outcome = _judge(self._layout, self._world, actor, bool(detected))
        if outcome == Outcome.PLAYING and not actor.seat.attacker and self._attack_is_over():
            actor.knowledge.progress.outcome = Outcome.TIMED_OUT
        return self.observe(number)

    def observe(self, player: int | str = 0) -> Observation:
        """The player's view after its last step. A Defender's result is final once all are over."""
        number = self._number(player)
        actor, outcome = self._players[number], self._outcome(number)
        state = self._translator.state(actor.knowledge, self._world, self._logs_seen[number])
        reward = float(actor.seat.rewards[outcome]) if actor.knowledge.progress.steps else 0.0
        if outcome == Outcome.PLAYING:
            return Observation(state, reward, False, {})
        reason = END_REASONS[outcome]
        if self.roles[number] == AgentRole.Defender and self._attack_is_over():
            reason, bonus = self._defence_result(number)
            reward += bonus
        return Observation(state, reward, True, {"end_reason": reason})

    @property
    def over(self) -> bool:
        """Whether every player's episode has ended."""
        return all(self._outcome(number) != Outcome.PLAYING for number in range(len(self.roles)))

    @property
    def reports(self) -> dict[IP, dict[str, Any]]:
        """What the defender sees now: `reports`, `ranks` and `alarm`, for each host with reports."""
        return {self._translator.ips[host]: seen for host, seen in self._defender.view().items()}

    @property
    def goal_description(self) -> str:
        """The attacker's goal in the scenario's words, with today's addresses."""
        now = {h.ip.ip: ip.ip for h, ip in zip(self.scenario.hosts, self._translator.ips, strict=True)}
        description = self.scenario.spec.goal.description
        return re.sub(r"\d+(\.\d+){3}", lambda found: now.get(found[0], found[0]), description)

    def _number(self, player: int | str) -> int:
        if isinstance(player, str):
            role = _role(player)
            if self.roles.count(role) == 1:
                return self.roles.index(role)
        elif 0 <= player < len(self.roles):
            return player
        raise InputError(f"no single player is {player!r}; give a position in {[*map(str, self.roles)]}")

    def _outcome(self, number: int) -> Outcome:
        return Outcome(self._players[number].knowledge.progress["outcome"])

    def _attackers(self) -> list[Outcome]:
        return [self._outcome(n) for n, role in enumerate(self.roles) if role == AgentRole.Attacker]

    def _attack_is_over(self) -> bool:
        return bool(self._attackers()) and Outcome.PLAYING not in self._attackers()

    def _defence_result(self, number: int) -> tuple[AgentStatus, float]:
        rewards = self.scenario.spec.rewards
        blocks = self._world.blocks[: self._world.counts.blocks]
        penalty = rewards.false_positive * int(blocks["stops"][blocks["author"] == number].sum())
        if Outcome.WON in self._attackers():
            return AgentStatus.Fail, rewards.fail + penalty
        return AgentStatus.Success, rewards.success + penalty

    def _settle_alarms(self) -> None:
        while not _respond(self._defender.monitor, self._defender.verdicts):
            self._defender.consult_strategy()

    def _make_room_for_a_block(self) -> None:
        if self._world.counts.blocks == len(self._world.blocks):
            room = 2 * len(self._world.blocks) + 1
            self._world = self._world._replace(blocks=grown(self._world.blocks, room))
            for number, player in enumerate(self._players):
                knowledge = player.knowledge._replace(blocks=grown(player.knowledge.blocks, room))
                self._players[number] = player._replace(knowledge=knowledge)

    def _write_logs(self, number: int, action: Action, move: Move) -> None:
        """Spell out the entries of the hosts that the rules say logged the move."""
        logged = self._world.logged[: self._world.counts.logged].tolist()
        if not logged:
            return
        source = action.parameters["source_host"].ip
        entry = json.dumps({"source_host": source, "action_type": action.type})
        for host in logged:
            self._logs[self.scenario.hosts[host].machine].append(entry)
        knowledge, seen = self._players[number].knowledge, self._logs_seen[number]
        if move.verb == Verb.FindData and knowledge.hosts[move.target].controlled:
            content = f"[{', '.join(self._logs[self.scenario.hosts[move.target].machine])}]"
            seen[move.target] = dataclasses.replace(LOGFILE, size=len(content), content=content)
        elif move.verb == Verb.ExfiltrateData and move.subject == LOGFILE_ITEM:
            seen.setdefault(move.target, action.parameters["data"])


def _role(name: str) -> AgentRole:
    for role in AgentRole:
        if role.casefold() == str(name).casefold():
            return role
    raise InputError(f"unknown role {name!r}; {suggest(str(name), AgentRole.__members__)}")
