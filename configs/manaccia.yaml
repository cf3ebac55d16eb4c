# Manaccia at a table of four. A game has thousands of steps, so shaping by the share of the cards does the teaching.
game: manaccia
players: 4
steps: 10_000_000
algorithm: ppo
shaping: 1
ppo:
  gae_lambda: 0.7
evaluation:
  games: 5_000
  points: 5
