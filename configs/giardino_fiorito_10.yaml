# Giardino fiorito for up to ten. This makes `pretrained` for 5 to 10 players.
game: giardino_fiorito
players: 5-10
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
  games: 50_000
  paired: true
  points: 4
