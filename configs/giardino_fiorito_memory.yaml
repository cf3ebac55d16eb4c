# Card counting: the learner sees the cards that are turned, and must keep the count itself.
game: giardino_fiorito
players: 4
observation: raw
opponents: expert
steps: 3_000_000
tables: 1024
network:
  memory: 32
  hidden: [32]
ppo:
  rollout: 32_768
  batch_size: 2048
  unroll: 12
  learning_rate: {start: 0.008, end: 0}
  gae_lambda: 0
  less_luck: true
  ent_coef: {start: 0.05, end: 0.001, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 40_000
  paired: true
  points: 5
