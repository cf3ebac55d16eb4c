# Both algorithms at two-player Stop, each over five seeds, scored by an exact best reply.
config:
  game: stop
  players: 2
  steps: 2e6
  evaluation: {against: [expert]}
seeds: 5
grid:
  algorithm: [ppo, mmd]
score: exploitability
