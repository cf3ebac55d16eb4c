# Stop at a table of four, by self-play alone. Trained on, it makes `pretrained` for 3 or 4 players with 3 lives.
game: stop
players: 4
steps: 80_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 4096
temperature: 0.1  # so the entropy stays high in training, and is taken out afterwards
network:
  hidden: [32, 32]
  critic: [players, fair_share, standing, lives, dealer]  # blind to the cards, so the next deal adds no noise
ppo:
  rollout: 65_536
  batch_size: 8192
  learning_rate: {start: 0.008, end: 0}
  gae_lambda: 0
  ent_coef: {start: 0.12, end: 0.02, shape: exponential}  # a policy that hardens stops learning where it is wrong
evaluation:
  games: 1_000_000
  paired: true  # good agents differ by less than a million plain games can show
  point_games: 40_000
