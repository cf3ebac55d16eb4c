# Giardino fiorito at small tables. This makes `pretrained` for 2 to 4 players.
game: giardino_fiorito
players: 2-4
variants: [{lives: 1}, {lives: 2}, {lives: 3}, {lives: 4}, {lives: 5}, {lives: 6}, {lives: 7}, {lives: 8}, {lives: 9}, {}, {}, {}]
steps: 20_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 4096
network:
  hidden: [32, 32]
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
