"""The compiled rules, driven from Python one move at a time."""

from collections.abc import Sequence

import numpy as np

from netsecgame.defense import sensors
from netsecgame.defense.defender import Defender
from netsecgame.defense.monitor import Monitor
from netsecgame.defense.names import DefenderSource
from netsecgame.game import episode, rules
from netsecgame.game.layout import Layout, new_layout
from netsecgame.game.moves import Move, Outcome, Verb
from netsecgame.game.state import Player, World, new_player, new_world
from netsecgame.game_components import AgentRole, AgentStatus
from netsecgame.jit import is_ready, kernel
from netsecgame.primitives.randomness import STREAM
from netsecgame.primitives.records import Array, Record, grown, new
from netsecgame.scenario.model import Scenario


def is_compiled() -> bool:
    return is_ready(_play)


class Match:
    """One world and its players, who are named by their position in `roles`."""

    def __init__(
        self, scenario: Scenario, defender: DefenderSource, roles: Sequence[AgentRole]
    ) -> None:
        self.scenario = scenario
        self.roles = roles
        self.defender = Defender(scenario, defender, len(roles))
        self.layout = new_layout(scenario)
        self.world = new_world(self.layout)
        self.players = [
            new_player(scenario, self.layout, self.defender.strategy, role, number)
            for number, role in enumerate(roles)
        ]
        self.stream = new(STREAM)

    def seed(self, generator: np.random.Generator) -> None:
        self.stream.state = generator.integers(2**63)

    def begin(self) -> None:
        _restore(self.layout, self.world, self.defender.monitor, self.stream)
        self._settle_alarms()
        for player in self.players:
            _seat(self.layout, self.world, player, self.stream)

    def play(self, number: int, move: Move) -> None:
        if move.verb == Verb.BlockIP:
            self._make_room_for_a_block()
        player, monitor = self.players[number], self.defender.monitor
        if player.seat["audited"] and player.knowledge.progress["steps"] == len(player.moves):
            moves = grown(player.moves, 2 * len(player.moves) + 1)
            player = self.players[number] = player._replace(moves=moves)
        _play(self.layout, self.world, player, move, monitor, self.stream)
        self._settle_alarms()
        # Where a player defends, alarms are its observations and end nothing.
        detected = monitor.caught[number] and AgentRole.Defender not in self.roles
        outcome = _judge(self.layout, self.world, player, bool(detected))
        bystander = self.roles[number] != AgentRole.Attacker
        if bystander and outcome == Outcome.PLAYING and self._attack_over():
            player.knowledge.progress.outcome = Outcome.TIMED_OUT

    def logged(self) -> list[int]:
        """The hosts that the last move arrived at."""
        return self.world.logged[: self.world.counts["logged"]].tolist()

    def reaches(self, source: int, target: int) -> bool:
        """Whether the first player's traffic would get through now."""
        return rules.arrives(self.layout, self.world, self.players[0], source, target)

    def outcome(self, number: int) -> Outcome:
        return Outcome(self.players[number].knowledge.progress["outcome"])

    def result(self, number: int) -> tuple[float, AgentStatus | None]:
        """The reward of the player's last step, and why its episode ended, if it has."""
        player, outcome = self.players[number], self.outcome(number)
        reward = (
            float(player.seat["rewards"][outcome]) if player.knowledge.progress["steps"] else 0.0
        )
        finished_defender = self.roles[number] == AgentRole.Defender and outcome != Outcome.PLAYING
        if not (finished_defender and self._attack_over()):
            return reward, outcome.end_reason
        rewards, blocks = self.scenario.spec.rewards, self.world.blocks[: self.world.counts.blocks]
        reward += rewards.false_positive * int(blocks["stops"][blocks["author"] == number].sum())
        if Outcome.WON in self._attackers():
            return reward + rewards.fail, AgentStatus.Fail
        return reward + rewards.success, AgentStatus.Success

    def _attackers(self) -> list[Outcome]:
        return [self.outcome(n) for n, role in enumerate(self.roles) if role == AgentRole.Attacker]

    def _attack_over(self) -> bool:
        return bool(self._attackers()) and Outcome.PLAYING not in self._attackers()

    def _settle_alarms(self) -> None:
        while not _respond(self.defender.monitor, self.defender.verdicts):
            self.defender.consult_strategy()

    def _make_room_for_a_block(self) -> None:
        if self.world.counts.blocks == len(self.world.blocks):
            room = 2 * len(self.world.blocks) + 1
            self.world = self.world._replace(blocks=grown(self.world.blocks, room))
            for number, player in enumerate(self.players):
                knowledge = player.knowledge._replace(blocks=grown(player.knowledge.blocks, room))
                self.players[number] = player._replace(knowledge=knowledge)


@kernel
def _restore(layout: Layout, world: World, monitor: Monitor, stream: Record) -> None:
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
