# Giardino fiorito for up to ten. This makes `pretrained` for 5 to 10 players.
game: giardino_fiorito
players: 5-10
steps: 100_000_000
checkpoint_every: 20_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  hidden: [32, 32]
  slots: 4
ppo:
  rollout: 131_072
  batch_size: 16_384
  learning_rate: {start: 0.005, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.02, end: 5e-5, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 100_000
  paired: true
  points: 4
