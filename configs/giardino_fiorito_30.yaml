# Giardino fiorito for a party of up to 30. This makes `pretrained` for 11 to 30 players.
game: giardino_fiorito
players: 11-30
steps: 25_000_000
algorithm: ppo
opponents: [self, expert]
tables: 4096
network:
  slots: 4
ppo:
  gae_lambda: 0
  ent_coef: {start: 0.05, end: 0.002, shape: exponential}
evaluation:
  games: 10_000
  paired: true
  points: 4
