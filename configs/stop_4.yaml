# Stop at small tables. This makes `pretrained` for 2 to 4 players, with other lives than 3.
game: stop
players: 2-4
variants: [{lives: 1}, {lives: 2}, {lives: 3}, {lives: 4}, {lives: 5}, {lives: 6}, {lives: 7}, {lives: 8}, {lives: 9}, {}, {}, {}]
steps: 40_000_000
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
  ent_coef: {start: 0.12, end: 0.02, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 200_000
  paired: true
  points: 4
