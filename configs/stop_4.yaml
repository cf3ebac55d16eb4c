# Stop at small tables. This makes `pretrained` for 2 to 4 players.
game: stop
players: 2-4
steps: 20_000_000
algorithm: ppo
opponents: [self, expert]
tables: 2048
ppo:
  gae_lambda: 0.2
  ent_coef: {start: 0.1, end: 0.01, shape: exponential}
evaluation:
  games: 100_000
  paired: true
  points: 4
