# Manaccia for up to ten. This makes `pretrained` for 5 to 10 players.
game: manaccia
players: 2-10
steps: 15_000_000
algorithm: ppo
network:
  slots: 1
ppo:
  gae_lambda: 0.7
evaluation:
  games: 1_000
  points: 3
