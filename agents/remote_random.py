"""Plays valid moves at random on a server, this project's or the original's.

nsg serve --scenario two_networks_tiny &
python agents/remote_random.py [PORT]
"""

import random
import sys

from netsecgame import Action, AgentRole, AgentStatus, BaseAgent, generate_valid_actions

EPISODES = 20


class RandomAttacker(BaseAgent):
    def play(self, seed: int) -> bool:
        """One episode, and whether it was won."""
        draw, seen = random.Random(seed), self.request_game_reset(seed=seed)
        while seen and not seen.end:
            moves = sorted(generate_valid_actions(seen.state), key=Action.to_json)
            seen = self.make_step(draw.choice(moves))
        return seen is not None and seen.info["end_reason"] == AgentStatus.Success


agent = RandomAttacker("127.0.0.1", int(sys.argv[1]) if sys.argv[1:] else 9000, AgentRole.Attacker)
agent.register()
print(f"won {sum(map(agent.play, range(EPISODES)))} of {EPISODES} episodes")
agent.terminate_connection()
