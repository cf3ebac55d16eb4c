# Stop for up to ten.
game: stop
players: [6, 8, 9, 10, 10]  # a game passes through the smaller sizes, so the largest is the rarest
variants: [{lives: 1}, {lives: 2}, {lives: 3}, {lives: 4}, {lives: 5}, {lives: 6}, {lives: 7}, {lives: 8}, {lives: 9}, {}, {}, {}]
steps: 6_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 2048
temperature: 0.1
network:
  hidden: [32, 32]
  slots: 4
  critic: [players, fair_share, standing, lives, dealer]
ppo:
  rollout: 16_384
  batch_size: 1024
  learning_rate: {start: 0.01, end: 0}
  gae_lambda: 0
  both_actions: true
  ent_coef: {start: 0.003, end: 0.0005, shape: exponential}
  barrier_coef: {start: 0.004, end: 0.0005, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 100_000
  paired: true
  points: 4
