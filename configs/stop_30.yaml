# Stop for a party of up to 30. This makes `pretrained` for 11 to 30 players.
game: stop
players: 11-30
steps: 200_000_000
checkpoint_every: 20_000_000
algorithm: ppo
opponents: self
tables: 4096
network:
  hidden: [32, 32]
  slots: 2
ppo:
  rollout: 131_072
  batch_size: 16_384
  learning_rate: {start: 0.008, end: 0}
  gae_lambda: 0.2
  ent_coef: {start: 0.05, end: 0.0003, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 20_000
  paired: true
  points: 4
