"""How to ask for episodes at new addresses without stopping the original's server.

Its 0.2.0 exits on a reset without a seed. It also exits on any move away from addresses whose
lowest network is not the first when they are sorted as text, such as 10.0.9.0 and 10.0.10.0.
About one seed in a hundred leads there.
"""

import logging

from netsecgame.game_components import GameState, Network, Observation
from netsecgame.remote.wire import OWN_HASH_PREFIX

# Tried on 0.2.0: the others below 250 lead to such addresses, or next to them.
_SAFE_SEEDS = sorted(set(range(250)) - {1, 24, 25, 29, 62, 64, 71, 165, 175, 183, 249})


class Resets:
    def __init__(self, welcome: Observation) -> None:
        self._careful = not str(welcome.info.get("configuration_hash")).startswith(OWN_HASH_PREFIX)
        self._moving = True
        self._last: tuple[int, object] = (-1, None)
        self._note_trap(welcome.state)

    def wishes(self, number: int) -> tuple[bool, int]:
        """Whether to ask for new addresses, which a task may not allow, and with which seed."""
        if self._careful and self._moving:
            return True, _SAFE_SEEDS[number % len(_SAFE_SEEDS)]
        return self._moving, number % 2**31

    def note(self, seed: int, start: GameState) -> None:
        last_seed, last_networks = self._last
        self._last = seed, start.known_networks
        if self._careful and seed != last_seed and start.known_networks == last_networks:
            self._moving = False  # They never do here, so any seed is safe.
        self._note_trap(start)

    def _note_trap(self, state: GameState) -> None:
        private = sorted(filter(Network.is_private, state.known_networks), key=Network.bounds)
        if self._careful and self._moving and private and private[0] != min(private, key=str):
            self._moving = False
            logging.getLogger("netsecgame").warning(
                "note: the addresses now stay as they are, as the original's server may exit if "
                "asked to move these; restart it to have them change again"
            )
