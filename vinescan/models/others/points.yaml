# GrapeSAM's point network, for as long as a CPU allows. The paper trains for 42 GPU hours.
task: points
arch: vgg19
start: random
steps: 110
batch_size: 2
learning_rate: 0.001
simulated_blocks: 2
sources:
  - {path: wgisd/berries_train.json, share: 0.7}
  - {path: simulated, share: 0.3}
