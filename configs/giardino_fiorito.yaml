# Giardino fiorito at a table of four. Half the tables are pure self-play; at the others the learner sits among experts.
game: giardino_fiorito
players: 4
steps: 40_000_000
algorithm: ppo
opponents: [self, expert]
tables: 2048
ppo:
  gae_lambda: 0
  ent_coef: {start: 0.05, end: 0.002, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 3_000_000
  paired: true
  point_games: 40_000
