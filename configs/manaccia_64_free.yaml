# This makes `pretrained` where a false slap is free.
game: manaccia
players: [2, 4, 10, 30, 64]
rules: {false_slap_penalty: false}
variants: [{}, {}, {stay_in: true}]
steps: 3_000_000
checkpoint_every: 20_000_000
algorithm: ppo
temperature: 0.25
network:
  hidden: [32, 32]
  slots: 1
ppo:
  learning_rate: {start: 0.005, end: 0}
  gae_lambda: 0.7
  ent_coef: 0
evaluation:
  games: 100
  points: 3
