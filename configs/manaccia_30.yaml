# Manaccia for a party of up to 30. This makes `pretrained` for 11 to 30 players.
game: manaccia
players: 11-30
steps: 20_000_000
algorithm: ppo
network:
  slots: 1
ppo:
  gae_lambda: 0.7
evaluation:
  games: 300
  points: 3
