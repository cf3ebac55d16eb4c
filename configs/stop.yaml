# Stop at a table of four, by self-play.
game: stop
players: 4
steps: 20_000_000
evaluation:
  games: 1_000_000
