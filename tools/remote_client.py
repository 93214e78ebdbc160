"""Times random games on a server. It runs with this project's client and with the original's.

python tools/remote_client.py PORT SERVER_PID EPISODES
"""

import json
import os
import random
import sys
import time
from pathlib import Path

from netsecgame import Action, AgentRole, BaseAgent, generate_valid_actions


def cpu_seconds(pid: int) -> float:
    fields = Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()
    return (int(fields[11]) + int(fields[12])) / os.sysconf("SC_CLK_TCK")


def draw_episode(agent: BaseAgent, seed: int) -> list[Action]:
    """Choosing a move takes longer than making it, so the moves are drawn beforehand."""
    draw, seen, moves = random.Random(seed), agent.request_game_reset(seed=seed), []
    while seen and not seen.end:
        valid = sorted(generate_valid_actions(seen.state), key=spelling)
        moves.append(draw.choice(valid))
        seen = agent.make_step(moves[-1])
    return moves


def spelling(action: Action) -> list[str]:
    """The same with either client, and whatever size a logfile has."""
    values = sorted(action.parameters.items())
    return [action.type.name, *(str(getattr(value, "id", value)) for _, value in values)]


def main(port: int, pid: int, count: int) -> None:
    agent = BaseAgent("127.0.0.1", port, AgentRole.Attacker)
    agent.register()
    episodes = [draw_episode(agent, seed) for seed in range(count)]
    steps, began, cpu_before = 0, time.perf_counter(), cpu_seconds(pid)
    for seed, moves in enumerate(episodes):
        agent.request_game_reset(seed=seed)
        last = [agent.make_step(move) for move in moves][-1]
        assert last is not None
        assert last.end
        steps += len(moves)
    seconds, cpu = time.perf_counter() - began, cpu_seconds(pid) - cpu_before
    print(json.dumps({"steps": steps, "seconds": seconds, "server_cpu": cpu}))


if __name__ == "__main__":
    main(*map(int, sys.argv[1:]))
