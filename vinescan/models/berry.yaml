task: berry
seed: 0
steps: 7000
batch_size: 16
learning_rate: 0.004
weight_decay: 0.03
sources:
  closure: 0.35
  wgisd/berries_train.json: 0.2
  simulated: 0.45
backgrounds: [night/train, day/train, simulated]
simulated_blocks: 24
