"""MaskablePPO as the attacker; it needs the `ppo` extra. Train it, and then score it:

python agents/ppo_attacker.py
nsg evaluate --scenario two_networks --defenders kappa --attackers agents/ppo_attacker.py:Policy
"""

from typing import Any

import gymnasium
import torch
from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.env_util import make_vec_env

import netsecgame  # noqa: F401 (registers the environments)

STEPS, GAMES, FILE = 300_000, 2_000, "ppo_attacker.zip"


class Policy:
    batched = True

    def __init__(self) -> None:
        self.model = MaskablePPO.load(FILE)  # It unpickles, so load only your own.

    def __call__(self, observations: Any, masks: Any) -> Any:
        return self.model.predict(observations, action_masks=masks, deterministic=True)[0]


def wins(model: MaskablePPO, greedy: bool) -> float:
    """In percent, on games with other seeds than training's."""
    games = make_vec_env(make, n_envs=50, seed=1_000)
    returns, _ = evaluate_policy(model, games, GAMES, greedy, return_episode_rewards=True)
    return 100 * sum(total >= 0 for total in returns) / GAMES


def make() -> gymnasium.Env[Any, Any]:
    return gymnasium.make("netsecgame/Attacker-v0", scenario="two_networks", defender="kappa")


if __name__ == "__main__":
    torch.set_num_threads(1)
    model = MaskablePPO("MlpPolicy", make_vec_env(make, 32), n_steps=128, batch_size=512, seed=0)
    print(f"random:  {wins(model, greedy=False):.1f}% wins")  # A new network picks evenly.
    model.learn(STEPS).save(FILE)
    print(f"trained: {wins(model, greedy=True):.1f}% wins")
