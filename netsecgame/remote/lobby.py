"""Who is seated, and whose reply waits for whom. It knows nothing of sockets."""

import logging
import time

from netsecgame.errors import InputError
from netsecgame.files import safe_name
from netsecgame.game_components import PARAMETERS, Action, ActionType, AgentRole, GameStatus
from netsecgame.remote.offer import Offer
from netsecgame.remote.players import Awaiting, Link, Player, refuse
from netsecgame.utils.trajectory_recorder import FOLDER

IDLE_SECONDS = 60.0
_OVER = {"info": "Episode ended. Request reset for starting new episode."}
_log = logging.getLogger("netsecgame.server")


class Lobby:
    """A game starts when every seat is taken, and goes on until the last player has left."""

    def __init__(self, offer: Offer, idle_seconds: float = IDLE_SECONDS) -> None:
        self.offer, self.game = offer, offer.game
        self.players: dict[Link, Player] = {}
        self._idle_seconds = idle_seconds
        self._started = False

    def handle(self, link: Link, request: Action) -> None:
        """Answer now, or once the other players allow it. A bad request raises `InputError`."""
        player, kind = self.players.get(link), request.action_type
        if kind is ActionType.QuitGame:
            link.send(GameStatus.OK, getattr(player, "seen", None), {"message": "Goodbye."})
            self.dismiss(link)
        elif kind is ActionType.JoinGame and not player:
            self._join(link, request)
        elif not player:
            raise InputError("not in the game yet; send JoinGame first")
        elif player.awaiting:
            raise InputError("your last request waits for other players; wait for its reply")
        elif kind in PARAMETERS:
            self._step(player, request)
        elif kind is ActionType.ResetGame:
            player.wait(Awaiting.RESET, request)
            self._settle()
        else:
            link.send(GameStatus.BAD_REQUEST, None, "Agent already exists.")

    def dismiss(self, link: Link) -> None:
        """Hang up, and free the seat. The others go on without that player."""
        link.close()
        if player := self.players.pop(link, None):
            _log.info("%s (%s) left", player.name, player.role)
            if player.trajectory.actions:
                self._save(player)
            self._settle()

    def dismiss_silent(self) -> None:
        """Give up on players who have kept others waiting for too long without a move."""
        waits = [player.since for player in self.players.values() if player.awaiting]
        if waits and time.monotonic() - min(waits) > self._idle_seconds:
            for player in self._silent():
                self._give_up_on(player)

    def _silent(self) -> list[Player]:
        deadline = time.monotonic() - self._idle_seconds
        return [p for p in self.players.values() if not p.awaiting and p.since < deadline]

    def _give_up_on(self, player: Player) -> None:
        _log.warning("%s was silent for %g s, and loses its seat", player.name, self._idle_seconds)
        self.dismiss(player.link)

    def _join(self, link: Link, request: Action) -> None:
        if (info := request.parameters.get("agent_info")) is None:
            raise InputError("JoinGame needs agent_info, with a name and a role")
        if (role := AgentRole.parse(info.role)) not in self.offer.roles:
            raise InputError(f"this game has no {role}; join as {' or '.join(self.offer.roles)}")
        if len(self.players) == self.offer.seats:
            if not (silent := self._silent()):
                return link.close()
            self._give_up_on(silent[0])
        number = min(self._free_seats())
        player = self.players[link] = Player(link, number, safe_name(info.name), role)
        _log.info("%s joined as %s", player.name, role)
        self.game.seat(number, role)
        return self._settle()

    def _step(self, player: Player, action: Action) -> None:
        if player.seen.end:
            last = player.seen._replace(info=player.seen.info | _OVER)
            return player.link.send(GameStatus.FORBIDDEN, last)
        self.game.act(action, player.number)
        if not (seen := self.offer.view(player.number)).end:
            return player.answer_step(action, seen)
        player.wait(Awaiting.END, action)
        return self._settle()

    def _settle(self) -> None:
        """Send each reply that need wait no longer."""
        if not self._started and len(self.players) == self.offer.seats:
            self.game.reset()
            self._started = True
        self._started &= bool(self.players)
        if not self._started:
            return
        self._note_absences()
        for player in self._awaiting(Awaiting.START):
            welcome = self.offer.welcome(player.name, player.role)
            player.begin(GameStatus.CREATED, self.offer.view(player.number), welcome)
        for player in self._awaiting(Awaiting.END) if self.game.over else ():
            player.answer_step(player.request, self.offer.view(player.number))
        if len(self._awaiting(Awaiting.RESET)) == len(self.players):
            self._reset()
            self._note_absences()

    def _note_absences(self) -> None:
        """Who asks for a reset has given up, and must not hold back another's final reply."""
        self.game.absent.clear()
        self.game.absent.update(self._free_seats())
        self.game.absent.update(player.number for player in self._awaiting(Awaiting.RESET))

    def _reset(self) -> None:
        players = list(self.players.values())
        wishes = {
            (asked["seed"], asked.get("randomize_topology", False))
            for asked in (player.request.parameters for player in players)
            if asked.get("seed") is not None
        }
        if len(wishes) > 1:
            for player in players:
                player.awaiting, player.since = None, time.monotonic()
                refuse(player.link, "players disagree on seed or randomize_topology; ask again")
            return
        seed, moving = wishes.pop() if wishes else (None, False)
        self.game.reset(seed and seed % 2**64, moving and self.offer.moves_addresses)
        for player in players:
            self._save(player)
            message = self.offer.briefing("Resetting Game and starting again.", player.role)
            if player.request.parameters.get("request_trajectory"):
                message["last_trajectory"] = player.trajectory.get_trajectory()
            player.begin(GameStatus.RESET_DONE, self.offer.view(player.number), message)

    def _save(self, player: Player) -> None:
        try:
            if self.offer.saves:
                player.trajectory.save_to_file()
        except OSError as error:
            _log.warning("%s: %s, so a trajectory is not saved", FOLDER, error.strerror)

    def _awaiting(self, event: Awaiting) -> list[Player]:
        return [player for player in self.players.values() if player.awaiting is event]

    def _free_seats(self) -> set[int]:
        return set(range(self.offer.seats)) - {player.number for player in self.players.values()}
