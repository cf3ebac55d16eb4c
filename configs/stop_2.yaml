# Stop for two. This makes `pretrained` for 2 players with 3 lives.
game: stop
players: 2
steps: 15_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 4096
temperature: 0.1
network:
  hidden: [32, 32]
  critic: [players, fair_share, standing, lives, dealer]
ppo:
  batch_size: 4096
  learning_rate: {start: 0.008, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.12, end: 0.03, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 200_000
  paired: true
  points: 4
