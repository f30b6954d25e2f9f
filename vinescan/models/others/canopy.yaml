# The canopy paper's U-Net, for as long as a CPU allows. The paper trains for 4,400 steps of 4.
task: canopy
arch: unet
start: random
steps: 100
batch_size: 2
learning_rate: 0.0003
sources:
  - {path: canopy}
held_out: ["203", "204", "205", "206", "207", "208", "209", "210", "218", "219", "220", "221"]
