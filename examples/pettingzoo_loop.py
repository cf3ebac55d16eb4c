"""One game of Stop through PettingZoo's AEC interface, with the expert in every seat."""

from trevite import agents, envs

env = envs.env("stop", players=4, render_mode="ansi")
expert = agents.load("expert", game="stop", players=4, seed=0)

env.reset(seed=0)
payoffs = dict.fromkeys(env.agents, 0.0)
for player in env.agent_iter():
    observation, reward, terminated, truncated, _ = env.last()
    payoffs[player] += reward
    env.step(None if terminated or truncated else expert.act(observation))

print(env.render())
print(payoffs)
