task: scout
seed: 0
steps: 3600
batch_size: 10
learning_rate: 0.0012
weight_decay: 0.05
pretrained: true
sources:
  night/train: 0.62
  day/train: 0.23
  simulated: 0.15
simulated_blocks: 30
