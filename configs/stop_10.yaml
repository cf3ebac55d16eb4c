# Stop for up to ten. This makes `pretrained` for 5 to 10 players.
game: stop
players: 5-10
steps: 20_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  slots: 4
ppo:
  gae_lambda: 0.2
  ent_coef: {start: 0.1, end: 0.01, shape: exponential}
evaluation:
  games: 50_000
  paired: true
  points: 4
