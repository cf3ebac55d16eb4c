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
      ppo:
        rollout: 8192
        batch_size: 1024
        learning_rate: {start: 0.0055, end: 0}
        ent_coef: {start: 0.23, end: 0.003, shape: exponential}
        gae_lambda: 0.07
        n_epochs: 4
    MMD:
      algorithm: mmd
      ppo: {rollout: 8192, batch_size: 1024, learning_rate: {start: 0.0091, end: 0}, gae_lambda: 0.09}
      mmd: {magnet_coef: 0.12}
    DQN:
      algorithm: py:../../examples/dqn.py:DQN
      algorithm_kwargs: {learning_rate: 0.0014, final_epsilon: 0.18, capacity: 200_000, gradient_steps: 16}
    NFSP:
      algorithm: py:../../examples/nfsp.py:NFSP
      algorithm_kwargs: {learning_rate: 0.0046, anticipation: 0.58, epsilon: 0.1, reservoir_capacity: 10_000}
score: exploitability
