# Stop at a table of four. Half the tables are pure self-play; at the others the learner sits among experts.
game: stop
players: 4
steps: 40_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  hidden: [32, 32]
ppo:
  batch_size: 4096
  learning_rate: {start: 0.01, end: 0}
  gae_lambda: 0.2
  ent_coef: {start: 0.1, end: 0.005, shape: exponential}
evaluation:
  games: 1_000_000
  paired: true  # good agents differ by less than a million plain games can show
  point_games: 40_000
