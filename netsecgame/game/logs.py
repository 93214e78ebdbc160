"""The text of each host's logfile, and what each player has read of it."""

import dataclasses
from collections import defaultdict

from netsecgame.game.layout import LOGFILE_ITEM
from netsecgame.game.match import Match
from netsecgame.game.moves import Move, Verb
from netsecgame.game_components import LOGFILE, Action, Data


class Logs:
    """The rules say which hosts log a move; this spells the entries out."""

    def __init__(self, match: Match) -> None:
        self._match = match
        self._entries: dict[int, list[str]] = defaultdict(list)
        self.seen: list[dict[int, Data]] = [{} for _ in match.players]

    def record(self, number: int, action: Action, move: Move) -> None:
        """Take in the move that player `number` has just played."""
        hosts, logged = self._match.scenario.hosts, self._match.logged()
        if not logged:
            return
        source = action.parameters["source_host"]
        entry = f'{{"source_host": "{source}", "action_type": "{action.type}"}}'
        for host in logged:
            self._entries[hosts[host].machine].append(entry)
        knowledge, seen = self._match.players[number].knowledge, self.seen[number]
        if move.verb == Verb.FindData and knowledge.hosts["controlled"][move.target]:
            text = f"[{', '.join(self._entries[hosts[move.target].machine])}]"
            seen[move.target] = dataclasses.replace(LOGFILE, size=len(text), content=text)
        elif move.verb == Verb.ExfiltrateData and move.subject == LOGFILE_ITEM:
            seen.setdefault(move.target, action.parameters["data"])
