# Giardino fiorito for a party of up to 30. This makes `pretrained` for 11 to 30 players.
game: giardino_fiorito
players: 11-30
steps: 120_000_000
checkpoint_every: 20_000_000
algorithm: ppo
opponents: self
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
  games: 20_000
  paired: true
  points: 4
