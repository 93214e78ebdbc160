"""The scripted attacker: from each opening, the route of `nsg scenario check`."""

from netsecgame.analysis.openings import MAX_OPENINGS, openings, seat
from netsecgame.analysis.reachability import examine
from netsecgame.attack.script import Script, new_script
from netsecgame.game.match import Match
from netsecgame.game_components import AgentRole
from netsecgame.scenario.model import Scenario


class Scouting:
    def __init__(self, scenario: Scenario, seed: int, every_start: bool = False) -> None:
        self.match = Match(scenario, "none", [AgentRole.Attacker])
        self.match.players[0].seat.max_steps = 0
        self.openings, complete = openings(self.match, seed, every_start)
        findings = []
        for opening in self.openings:
            seat(self.match, opening)
            findings.append(examine(self.match, seed))
        self.routes = [finding.route or [] for finding in findings]
        self.sampled = not complete
        # Why the learner cannot win, even with no defender.
        self._obstacles = [finding.obstacle for finding in findings if finding.obstacle]

    def caveats(self) -> list[str]:
        """What a reader must know before trusting win rates in this scenario."""
        found = [f"low win rates may be no strategy's merit: {why}" for why in self._obstacles[:1]]
        if all(set(opening.goal) <= set(opening.start) for opening in self.openings):
            found.append("the goal is met at the start, so only noise can stop an attacker")
        if self.sampled:
            found.append(
                f"the scripted attacker and the insider play {MAX_OPENINGS} drawn starts and "
                "goals; their intervals do not cover that draw, so compare some seeds"
            )
        return found

    def script(self) -> Script:
        return new_script(self.openings, self.routes)
