"""Prints NASimJax's steps a CPU second: 1,024 games under random actions, in one compiled scan."""

import sys
import time

import jax
from nasimjax.envs.environment import NASimEnvJAX
from nasimjax.scenarios import make_benchmark_scenario

GAMES, STEPS = 1_024, 500

env = NASimEnvJAX(make_benchmark_scenario(sys.argv[1]))
keys = jax.random.split(jax.random.PRNGKey(0), (STEPS, GAMES))
actions = jax.random.randint(keys[0, 0], (STEPS, GAMES), 0, env.num_actions)
start = jax.vmap(env.reset, (0, None))(keys[0], env.default_params)


def step(game: tuple[object, object], draw: tuple[object, object]) -> tuple[object, object]:
    stepped = jax.vmap(env.step, (0, 0, 0, None))(draw[0], game[1], draw[1], env.default_params)
    return stepped[:2], stepped[2].sum()


play = jax.jit(lambda: jax.lax.scan(step, start, (keys, actions)))
jax.block_until_ready(play())
began = time.process_time()
jax.block_until_ready(play())
print(GAMES * STEPS / (time.process_time() - began))
