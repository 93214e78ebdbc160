"""The scripted attacker: from each opening, the route of `nsg scenario check`."""

from netsecgame.analysis.openings import openings, seat
from netsecgame.analysis.reachability import examine
from netsecgame.attack.script import Script, new_script
from netsecgame.game.match import Match
from netsecgame.game_components import AgentRole
from netsecgame.scenario.model import Scenario


class Scouting:
    def __init__(self, scenario: Scenario, seed: int, every_start: bool = False) -> None:
        self.match = Match(scenario, "none", [AgentRole.Attacker])
        self.match.players[0].seat.max_steps = 0
        self.openings = openings(self.match, seed, every_start)
        findings = []
        for opening in self.openings:
            seat(self.match, opening)
            findings.append(examine(self.match, seed))
        self.routes = [finding.route or [] for finding in findings]
        # Why the learner cannot win, even with no defender.
        self.obstacles = [finding.obstacle for finding in findings if finding.obstacle]

    def script(self) -> Script:
        return new_script(self.openings, self.routes)
