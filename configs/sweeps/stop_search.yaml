# An Optuna search for the settings that leave three-player Stop least exploitable.
config:
  game: stop
  players: 3
  steps: 2e6
  evaluation: {against: [expert]}
seeds: 2
search:
  points: 24
  batch: 4
  space:
    ppo.learning_rate.start: {low: 3e-4, high: 1e-2, log: true}
    ppo.ent_coef.start: {low: 0.01, high: 0.2, log: true}
    ppo.gae_lambda: {low: 0, high: 1}
    ppo.n_epochs: {low: 1, high: 3, whole: true}
    network.hidden: [[32, 32], [64, 64]]
score: exploitability
