"""The object API: an `Action` in, an `Observation` out."""

import re
from collections.abc import Sequence
from typing import Any

import numpy as np

from netsecgame.defense.names import DefenderSource
from netsecgame.errors import InputError
from netsecgame.game.addresses import move_addresses
from netsecgame.game.layout import Names
from netsecgame.game.logs import Logs
from netsecgame.game.match import Match
from netsecgame.game.moves import Outcome
from netsecgame.game.translation import Translator
from netsecgame.game.views import StateReader
from netsecgame.game_components import IP, Action, AgentRole, Observation
from netsecgame.scenario.loading import DEFAULT_SCENARIO, ScenarioSource, load_scenario

ADDRESS = re.compile(r"\b\d+(?:\.\d+){3}")  # in a goal's description


class Game:
    """One world, and the players who act in it in any order.

    `players` lists their roles; methods name a player by its role or its position in that list.
    With no `defender`, the scenario's own watches, if it names one.
    """

    def __init__(
        self,
        scenario: ScenarioSource = DEFAULT_SCENARIO,
        defender: DefenderSource | None = None,
        players: Sequence[str] = (AgentRole.Attacker,),
        seed: int | None = None,
    ) -> None:
        self.scenario = load_scenario(scenario)
        roles = [
            AgentRole.parse(role) for role in ([players] if isinstance(players, str) else players)
        ]
        if not roles:
            raise InputError("a game needs a player; list at least one role")
        if defender is None:
            defender = self.scenario.spec.defender or "none"
        self._match = Match(self.scenario, defender, roles)
        self.roles = self._match.roles
        # The positions of players who have left or given up. Nobody's ending waits for theirs.
        self.absent = self._match.absent
        self._first_names = self._match.layout.names
        self._use_names(self._first_names)
        self._match.seed(None)
        self.reset(seed)

    def reset(self, seed: int | None = None, randomize_topology: bool = False) -> Observation:
        """Start an episode and return the first player's view. With no seed, draws continue."""
        if randomize_topology and (seed is None or not self.scenario.spec.dynamic_addresses):
            raise InputError("randomize_topology needs a seed, and `dynamic_addresses: true`")
        if seed is not None:
            self._match.seed(seed)
            if randomize_topology:
                generator = np.random.default_rng(seed)
                self._use_names(move_addresses(self.scenario, self._first_names, generator))
        self._match.begin()
        self._logs = Logs(self._match)
        return self.observe()

    def step(self, action: Action, player: int | str = 0) -> Observation:
        number = self._number(player)
        self.act(action, number)
        return self.observe(number)

    def observe(self, player: int | str = 0) -> Observation:
        """The player's view after its last step. A Defender's result is final once all is over."""
        state, reward, end, info = self.view(self._number(player))
        return Observation(state.copy(), reward, end, info)

    def act(self, action: Action, number: int) -> None:
        """The first half of `step`."""
        if self._match.outcome(number):
            raise InputError(f"the {self.roles[number]}'s episode is over; call reset()")
        move = self._translator.move(action)
        self._match.play(number, move)
        self._logs.record(number, action, move)

    def view(self, number: int) -> Observation:
        """As `observe`, but each part of the state stays the same object until it changes."""
        match = self._match
        knowledge = match.players[number].knowledge
        state = self._readers[number].read(knowledge, match.world, self._logs.seen[number])
        reward, reason = match.result(number)
        return Observation(state, reward, bool(reason), {"end_reason": reason} if reason else {})

    def seat(self, number: int, role: str) -> None:
        """Put a new player in that position, at its start, in the world as it is now."""
        self._match.seat(number, AgentRole.parse(role))
        self._logs.seen[number].clear()

    @property
    def over(self) -> bool:
        """Whether every player's episode has ended."""
        return Outcome.PLAYING not in map(self._match.outcome, range(len(self.roles)))

    @property
    def reports(self) -> dict[IP, dict[str, Any]]:
        """What the defender sees now: `reports`, `ranks` and `alarm` for each host with reports."""
        ips = self._translator.ips
        return {ips[host]: seen for host, seen in self._match.defender.view().items()}

    @property
    def goal_description(self) -> str:
        """The attacker's goal in the scenario's words, with the addresses as they are now."""
        return self.describe_goal(AgentRole.Attacker)

    def describe_goal(self, role: AgentRole) -> str:
        spec = self.scenario.spec
        goals = {AgentRole.Attacker: spec.goal, AgentRole.Defender: spec.defender_player.goal}
        description = goal.description if (goal := goals.get(role)) else ""
        pairs = zip(self.scenario.hosts, self._translator.ips, strict=True)
        now = {host.ip.ip: ip.ip for host, ip in pairs}
        return ADDRESS.sub(lambda found: now.get(found[0], found[0]), description)

    def _use_names(self, names: Names) -> None:
        self._match.layout = self._match.layout._replace(names=names)
        self._translator = Translator(self.scenario, names)
        self._readers = [StateReader(self._translator) for _ in self.roles]

    def _number(self, player: int | str) -> int:
        if isinstance(player, str):
            if self.roles.count(AgentRole.parse(player)) == 1:
                return self.roles.index(AgentRole.parse(player))
        elif 0 <= player < len(self.roles):
            return player
        roles = ", ".join(self.roles)
        raise InputError(f"no single player is {player!r}; give a position among: {roles}")
