# Stop at small tables. This makes `pretrained` for 2 to 4 players.
game: stop
players: 2-4
steps: 60_000_000
checkpoint_every: 20_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  hidden: [32, 32]
ppo:
  batch_size: 4096
  learning_rate: {start: 0.01, end: 0}
  gae_lambda: 0.2
  ent_coef: {start: 0.1, end: 0.005, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 200_000
  paired: true
  points: 4
