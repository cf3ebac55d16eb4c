# Stop for three. This makes `pretrained` for 3 players with 3 lives.
game: stop
players: 3
steps: 50_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 4096
temperature: 0.1
network:
  hidden: [32, 32]
  critic: [players, fair_share, standing, lives, dealer]
ppo:
  rollout: 65_536
  batch_size: 8192
  learning_rate: {start: 0.008, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.12, end: 0.02, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 200_000
  paired: true
  points: 4
