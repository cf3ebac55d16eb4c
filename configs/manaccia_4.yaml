# Manaccia at small tables. This makes `pretrained` for 2 to 4 players.
game: manaccia
players: 2-4
steps: 40_000_000
checkpoint_every: 20_000_000
algorithm: ppo
network:
  slots: 1
ppo:
  gae_lambda: 0.7
evaluation:
  games: 2_000
  points: 3
