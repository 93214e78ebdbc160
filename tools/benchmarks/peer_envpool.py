"""Prints EnvPool's steps a CPU second: 1,024 games of CartPole on one thread."""

import time

import envpool
import numpy as np

GAMES, STEPS = 1_024, 1_000

env = envpool.make_gymnasium("CartPole-v1", num_envs=GAMES, num_threads=1)
rounds = np.random.default_rng(0).integers(2, size=(STEPS, GAMES))
env.reset()
began = time.process_time()
for actions in rounds:
    env.step(actions)
print(GAMES * STEPS / (time.process_time() - began))
