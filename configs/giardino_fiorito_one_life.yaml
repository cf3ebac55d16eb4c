# This makes `pretrained` for games of one life, where a stray bet costs more than any skill gains.
game: giardino_fiorito
players: [3, 4, 5, 6, 7, 8, 10, 13, 18, 30, 64]
rules: {lives: 1}
steps: 20_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 4096
temperature: 0.2
network:
  hidden: [32, 32]
  slots: 6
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
