# Stop at a table of four, by self-play alone.
game: stop
players: [2, 4, 4]  # ties decide many endgames, and at four players they are too rare to be learned soon
steps: 5_000_000
checkpoint_every: 20_000_000
algorithm: ppo
tables: 2048
temperature: 0.1  # so the entropy stays high in training, and is taken out afterwards
network:
  hidden: [48, 16]
  critic: [players, fair_share, standing, lives, dealer]  # blind to the cards, so the next deal adds no noise
ppo:
  rollout: 16_384
  batch_size: 1024
  learning_rate: {start: 0.012, end: 0}
  gae_lambda: 0
  both_actions: true
  # A policy that hardens stops learning where it is wrong.
  ent_coef: {start: 0.03, end: 0.005, shape: exponential}
  barrier_coef: {start: 0.022, end: 0.0003, shape: exponential}
evaluation:
  against: [casual, expert]
  games: 200_000
  points: 4
  point_games: 10_000
