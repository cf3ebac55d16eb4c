# Giardino fiorito at a table of four, by self-play alone.
game: giardino_fiorito
players: 4
steps: 3_000_000
algorithm: ppo
tables: 1024
temperature: 0.3
network:
  hidden: [32, 32]
ppo:
  rollout: 16_384
  batch_size: 2048
  n_epochs: 2
  learning_rate: {start: 0.009, end: 0}
  gae_lambda: 0
  less_luck: true
  ent_coef: {start: 0.14, end: 0.001, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 200_000
  paired: true
  points: 5
  point_games: 10_000
