# Stop for up to ten. This makes `pretrained` for 5 to 10 players.
game: stop
players: 5-10
variants: [{lives: 1}, {lives: 2}, {lives: 3}, {lives: 4}, {lives: 5}, {lives: 6}, {lives: 7}, {lives: 8}, {lives: 9}, {}, {}, {}]
steps: 60_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 4096
temperature: 0.1
network:
  hidden: [32, 32]
  slots: 4
  critic: [players, fair_share, standing, lives, dealer]
ppo:
  rollout: 65_536
  batch_size: 8192
  learning_rate: {start: 0.008, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.08, end: 0.012, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 100_000
  paired: true
  points: 4
