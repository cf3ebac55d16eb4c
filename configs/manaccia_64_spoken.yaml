# This makes `pretrained` for 5 players or more who say the count.
game: manaccia
players: [5, 7, 10, 16, 30, 64]
rules: {spoken_count: true}
variants: [{}, {}, {stay_in: true}]
steps: 20_000_000
checkpoint_every: 20_000_000
algorithm: ppo
temperature: 0.25
network:
  hidden: [32, 32]
  slots: 1
ppo:
  learning_rate: {start: 0.003, end: 0}
  gae_lambda: 0.7
  ent_coef: 0
  barrier_coef: {start: 0.05, end: 0.0005, shape: exponential}  # or it hardens before it meets the later counts
evaluation:
  games: 100
  points: 3
