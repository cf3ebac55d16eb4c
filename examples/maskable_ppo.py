"""Stock MaskablePPO learns one seat of Stop against random play, through the Gymnasium interface."""

from sb3_contrib import MaskablePPO
from sb3_contrib.common.maskable.evaluation import evaluate_policy
from stable_baselines3.common.vec_env import VecMonitor

from trevite import envs

table = {"players": 2, "lives": 1, "opponents": "random"}

env = envs.gym_env("stop", **table)
model = MaskablePPO("MlpPolicy", env, learning_rate=3e-3, n_steps=512, batch_size=256, gamma=1.0, seed=0)
model.learn(3072)

# The same game at many tables at once, which is far quicker. A model can also learn on this.
episodes = 10_000
tables = VecMonitor(envs.sb3_env("stop", num_envs=250, **table))
tables.seed(1)
payoff, payoff_std = evaluate_policy(model, tables, episodes)
margin = 1.96 * payoff_std / episodes**0.5
print(f"mean payoff {payoff:+.3f}, 95% interval {payoff - margin:+.3f} to {payoff + margin:+.3f}")
