"""A learner of your own. `python agents/sarsa.py [SCENARIO]` saves a model, sarsa.npz."""

import random
import sys
from collections.abc import Iterator

import gymnasium

import netsecgame
from netsecgame import ConceptState, Table, concept_state, valid_actions

EPISODES, ROUND, ALPHA, GAMMA = 30_000, 1_000, 0.03, 0.97


def learn(table: Table, scenario: str, seed: int, episodes: int = EPISODES) -> Iterator[bool]:
    """Learn for the chance of a win alone. Yields whether each episode was won."""
    env = gymnasium.make("netsecgame/Attacker-v0", scenario=scenario, defender="kappa")
    env.reset(seed=seed)
    draw = random.Random(seed)

    def choose(state: ConceptState, actions: list[int], epsilon: float) -> int:
        values = table.values(state, actions)
        best = max(values)
        greedy = [action for action, value in zip(actions, values, strict=True) if value == best]
        return draw.choice(actions if draw.random() < epsilon else greedy)

    for episode in range(episodes):
        observation, info = env.reset()
        state, epsilon = concept_state(observation), 0.5 * (1 - episode // ROUND * ROUND / episodes)
        action = choose(state, valid_actions(info), epsilon)
        terminated = truncated = won = False
        while not (terminated or truncated):
            observation, reward, terminated, truncated, info = env.step(action)
            following, won = concept_state(observation), float(reward) > 0
            next_action = choose(following, valid_actions(info), epsilon)
            target = float(won) if terminated else GAMMA * table[following, next_action]
            table[state, action] += ALPHA * (target - table[state, action])
            state, action = following, next_action
        yield won


if __name__ == "__main__":
    scenario = sys.argv[1] if len(sys.argv) > 1 else "two_networks"
    table = Table("SARSA", scenario, "kappa")
    games = learn(table, scenario, seed=0)
    with netsecgame.track(f"SARSA on {scenario}", {"alpha": ALPHA, "gamma": GAMMA}) as run:
        for done in range(ROUND, EPISODES + 1, ROUND):
            wins = 100 * sum(next(games) for _ in range(ROUND)) / ROUND
            run.log_metrics({"eval_avg_win_rate": wins}, step=done)
        path = table.save("sarsa.npz", EPISODES, run=run)
    print(f"It won {wins:.1f}% of its last games. Try: nsg inspect --route {path}")
