"""A player's knowledge as a `GameState`."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from netsecgame.game.state import Knowledge, World
from netsecgame.game.translation import Translator
from netsecgame.game_components import IP, Data, GameState
from netsecgame.primitives import bits
from netsecgame.primitives.records import Array, where

Part = TypeVar("Part")


class StateReader:
    """Reads one player's state. A step changes little, so unchanged parts are used again."""

    def __init__(self, translator: Translator) -> None:
        self._translator = translator
        self._parts: dict[object, tuple[bytes, Any]] = {}

    def read(self, knowledge: Knowledge, world: World, logs: dict[int, Data]) -> GameState:
        """`logs` holds the logfile as the player has seen it on each host."""
        translator, scenario = self._translator, self._translator.scenario
        data = self._by_host("data", knowledge.items, scenario.items)
        for host, log in logs.items():
            # It equals the blank logfile in the set, and of two equals a union keeps the first.
            data[translator.ips[host]] = frozenset([log]) | data[translator.ips[host]]
        return GameState(
            controlled_hosts=self._flagged(
                "controlled", knowledge.hosts["controlled"], translator.ips
            ),
            known_hosts=self._flagged("known", knowledge.hosts["known"], translator.ips),
            known_networks=self._flagged("zones", knowledge.zones, translator.networks),
            known_services=self._by_host("services", knowledge.services, scenario.services),
            known_data=data,
            known_blocks=_known_blocks(knowledge, world) if len(knowledge.blocks) else {},
        )

    def _flagged(self, name: str, flags: Array, values: Sequence[Part]) -> frozenset[Part]:
        return self._part(name, flags, lambda: frozenset(values[index] for index in where(flags)))

    def _by_host(self, name: str, rows: Array, values: Sequence[Part]) -> dict[IP, frozenset[Part]]:
        def on(host: int) -> frozenset[Part]:
            row = rows[host]
            return self._part(
                (name, host), row, lambda: frozenset(values[i] for i in bits.members(row))
            )

        ips = self._translator.ips
        return dict(
            self._part(name, rows, lambda: {ips[h]: on(h) for h in where(rows.any(axis=1))})
        )

    def _part(self, name: object, source: Array, build: Callable[[], Part]) -> Part:
        content, kept = source.tobytes(), self._parts.get(name)
        if kept is None or kept[0] != content:
            kept = self._parts[name] = content, build()
        return kept[1]


def _known_blocks(knowledge: Knowledge, world: World) -> dict[IP, frozenset[IP]]:
    blocks: dict[IP, set[IP]] = {}
    for block, side in np.argwhere(knowledge.blocks).tolist():
        pair = [IP.from_int(address) for address in world.blocks["addresses"][block]]
        blocks.setdefault(pair[side], set()).add(pair[1 - side])
    return {host: frozenset(others) for host, others in blocks.items()}
