# Giardino fiorito at small tables. This makes `pretrained` for 2 to 4 players.
game: giardino_fiorito
players: 2-4
steps: 80_000_000
checkpoint_every: 20_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  hidden: [32, 32]
ppo:
  rollout: 131_072
  batch_size: 16_384
  learning_rate: {start: 0.005, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.02, end: 5e-5, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 200_000
  paired: true
  points: 4
