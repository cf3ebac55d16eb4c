# Reading the table: both opponents swap up to one threshold, from 3 to 6, which is drawn for each game.
game: stop
players: 3
observation: raw
opponents: threshold
steps: 8_000_000
tables: 2048
temperature: 0.1
network:
  memory: 16
  hidden: [32]
ppo:
  batch_size: 4096
  unroll: 8
  learning_rate: {start: 0.008, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.1, end: 0.03, shape: exponential}
evaluation:
  against: [threshold]
  games: 300_000
  paired: true
  points: 5
