# The canopy paper's U-Net, on the paper's schedule. It needs a GPU.
task: canopy
arch: unet
start: random
steps: 4400
batch_size: 4
learning_rate: 0.0001
sources:
  - {path: canopy}
held_out: ["203", "204", "205", "206", "207", "208", "209", "210", "218", "219", "220", "221"]
