"""`--store_actions`: one JSON line for each step, written as it is played."""

import contextlib
import functools
import json
from collections.abc import Iterator
from pathlib import Path

from netsecgame.attack.arena import Arena, Series
from netsecgame.attack.learning import Choice
from netsecgame.attack.vocabulary import ACTIONS, ConceptState
from netsecgame.files import claim
from netsecgame.game.moves import Move
from netsecgame.game.translation import Translator
from netsecgame.game.views import StateReader
from netsecgame.game_components import GameState
from netsecgame.primitives.index import ABSENT

FORMAT = 1
_REMEMBERED = 4096


class ActionLog:
    """A full disk ends the log, not the training; `problem` then says so."""

    def __init__(self, path: Path, arena: Arena) -> None:
        self.path = claim(path)
        self.problem: str | None = None
        self._file = self.path.open("w", encoding="utf-8")
        self._arena = arena
        self._translator = translator = Translator(arena.scenario, arena.scene.layout.names)
        self._action = functools.lru_cache(_REMEMBERED)(
            lambda move: translator.action(move).as_dict
        )
        self._words = functools.lru_cache(_REMEMBERED)(lambda key: str(ConceptState.from_key(key)))
        self._reader = StateReader(translator)
        self._state = GameState(), GameState().as_json()

    def write(self, series: Series) -> None:
        """Log the step that `series` has just played, before anything is learned from it."""
        if self.problem:
            return
        arena, outcome = self._arena, self._arena.outcome()
        decisions, moves = arena.trail()
        key, state, mask, action, choice = decisions[-1].tolist()
        values = (
            [0.0] * len(ACTIONS) if state == ABSENT else series.model.table.values[state].tolist()
        )
        line = {
            "format": FORMAT,
            "episode": series.episode + 1,
            "step": len(decisions),
            "state_id": None if state == ABSENT else state,
            "concept_state": self._words(key),
            "values": {name: values[a] for a, name in enumerate(ACTIONS) if mask >> a & 1},
            "concept_action": ACTIONS[action],
            "choice": Choice(choice).name.lower(),
            "action": self._action(Move(*moves[-1].tolist())),
            "reward": float(arena.scene.player.seat["rewards"][outcome]),
            "inner_reward": series.model.settings.rewards[outcome],
            "end": bool(outcome),
            "info": {"end_reason": outcome.end_reason} if outcome else {},
            "defender": {
                self._translator.ips[h].ip: seen for h, seen in arena.defender.view().items()
            },
        }
        with self._noting_failure():
            # The state is already JSON, so it goes in before the closing brace.
            self._file.write(f'{json.dumps(line)[:-1]}, "state": {self._state_json()}}}\n')

    def close(self) -> None:
        with self._noting_failure():
            self._file.close()

    def _state_json(self) -> str:
        """Many steps teach the attacker nothing, and its state is most of a line."""
        scene = self._arena.scene
        state = self._reader.read(scene.player.knowledge, scene.world, {})
        if state != self._state[0]:
            self._state = state, state.as_json()
        return self._state[1]

    @contextlib.contextmanager
    def _noting_failure(self) -> Iterator[None]:
        try:
            yield
        except OSError as error:
            self.problem = f"{self.path}: {error.strerror}, so the action log stops short"
