# Giardino fiorito at a table of four. Half the tables are pure self-play; at the others the learner sits among experts.
game: giardino_fiorito
players: 4
steps: 80_000_000
checkpoint_every: 20_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  hidden: [32, 32]
ppo:
  rollout: 65_536
  batch_size: 8192
  learning_rate: {start: 0.005, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.05, end: 1e-4, shape: exponential}  # a stray bet costs more than exploring gains
evaluation:
  against: [casual, expert]
  games: 1_000_000
  paired: true
  point_games: 40_000
