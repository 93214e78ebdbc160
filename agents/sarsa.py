"""A learner of your own. `python agents/sarsa.py [SCENARIO]` saves a model, sarsa.npz."""

import random
import sys

import gymnasium

import netsecgame
from netsecgame import ConceptState, concept_state, valid_actions

EPISODES, ALPHA, GAMMA = 30_000, 0.03, 0.97
scenario = sys.argv[1] if len(sys.argv) > 1 else "two_networks"
env = gymnasium.make("netsecgame/Attacker-v0", scenario=scenario, defender="kappa")
table = netsecgame.Table("SARSA", scenario, "kappa")
draw = random.Random(0)


def choose(state: ConceptState, actions: list[int], epsilon: float) -> int:
    values = table.values(state, actions)
    best = max(values)
    greedy = [action for action, value in zip(actions, values, strict=True) if value == best]
    return draw.choice(actions if draw.random() < epsilon else greedy)


def play(epsilon: float) -> float:
    """Learn from one episode, for the chance of a win alone. Returns 1 if it was won."""
    observation, info = env.reset()
    state = concept_state(observation)
    action = choose(state, valid_actions(info), epsilon)
    while True:
        observation, reward, terminated, truncated, info = env.step(action)
        following = concept_state(observation)
        next_action = choose(following, valid_actions(info), epsilon)
        target = float(float(reward) > 0) if terminated else GAMMA * table[following, next_action]
        table[state, action] += ALPHA * (target - table[state, action])
        if terminated or truncated:
            return float(float(reward) > 0)
        state, action = following, next_action


env.reset(seed=0)
with netsecgame.track(f"SARSA on {scenario}", {"alpha": ALPHA, "gamma": GAMMA}) as run:
    for done in range(0, EPISODES, 1_000):
        wins = sum(play(epsilon=0.5 * (1 - done / EPISODES)) for _ in range(1_000))
        run.log_metrics({"eval_avg_win_rate": wins / 10}, step=done + 1_000)
    path = table.save("sarsa.npz", EPISODES, run=run)
print(f"It won {wins / 10:.1f}% of its last games. Try: nsg inspect --route --file {path}")
