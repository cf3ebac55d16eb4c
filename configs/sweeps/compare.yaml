# PPO, magnetic mirror descent, DQN and NFSP by self-play, each judged by an exact best response.
# It runs the code of two examples, so: trevite sweep compare --allow-code
# The settings are the best that benchmarks/tune_comparison.py found, with the same budget for each method.
config:
  game: stop
  steps: 3e6
  threads: 1
  evaluation: {against: [expert], games: 200_000, points: 10}
seeds: 3
cases:
  table:
    Stop for 2: {game: stop, players: 2}
    Stop for 4: {game: stop, players: 4}
    Giardino fiorito for 3: {game: giardino_fiorito, players: 3}
  method:
    PPO:
      ppo: {rollout: 8192, batch_size: 1024}
    MMD:
      algorithm: mmd
      ppo: {rollout: 8192, batch_size: 1024}
    DQN:
      algorithm: py:../../examples/dqn.py:DQN
    NFSP:
      algorithm: py:../../examples/nfsp.py:NFSP
score: exploitability
