# This makes `pretrained` for more than 30 players, and under `stay_in` for more than 10.
game: manaccia
players: [11, 16, 24, 40, 64]
variants: [{}, {}, {stay_in: true}]
steps: 12_000_000
checkpoint_every: 20_000_000
algorithm: ppo
network:
  hidden: [32, 32]
  slots: 1
ppo:
  learning_rate: {start: 0.005, end: 0}
  gae_lambda: 0.7
  ent_coef: {start: 0.05, end: 0.002, shape: exponential}
evaluation:
  games: 100
  points: 3
