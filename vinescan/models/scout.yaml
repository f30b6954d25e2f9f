task: scout
seed: 0
steps: 5000
batch_size: 16
learning_rate: 0.002
weight_decay: 0.05
pretrained: true
sources:
  night/train: 0.58
  day/train: 0.24
  simulated: 0.18
simulated_blocks: 30
