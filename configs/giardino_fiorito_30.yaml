# Giardino fiorito for a party. This makes `pretrained` for 11 players or more.
game: giardino_fiorito
players: [11, 14, 18, 24, 30, 44, 64]
variants: [{lives: 1}, {lives: 2}, {lives: 3}, {lives: 4}, {lives: 5}, {lives: 6}, {lives: 7}, {lives: 8}, {lives: 9}, {}, {}, {}]
steps: 12_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 4096
network:
  hidden: [32, 32]
  slots: 4
ppo:
  batch_size: 4096
  learning_rate: {start: 0.006, end: 0}
  gae_lambda: 0
  less_luck: true
  ent_coef: {start: 0.05, end: 0.001, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 20_000
  paired: true
  points: 4
