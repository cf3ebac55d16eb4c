# Giardino fiorito at small tables. This makes `pretrained` for 2 to 4 players.
game: giardino_fiorito
players: 2-4
steps: 30_000_000
algorithm: ppo
opponents: [self, expert]
tables: 2048
ppo:
  gae_lambda: 0
  ent_coef: {start: 0.05, end: 0.002, shape: exponential}
evaluation:
  games: 100_000
  paired: true
  points: 4
