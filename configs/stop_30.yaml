# Stop for a party of up to 30. This makes `pretrained` for 11 to 30 players.
game: stop
players: 11-30
steps: 40_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  slots: 4
ppo:
  gae_lambda: 0.2
  ent_coef: {start: 0.1, end: 0.01, shape: exponential}
evaluation:
  games: 10_000
  paired: true
  points: 4
