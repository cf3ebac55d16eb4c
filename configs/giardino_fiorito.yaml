# Giardino fiorito at a table of four, by self-play alone.
game: giardino_fiorito
players: 4
steps: 15_000_000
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
  games: 200_000
  paired: true
  point_games: 10_000
