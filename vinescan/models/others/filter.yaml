# The yield paper's stand-alone frame filter.
task: filter
arch: mobilenetv2
steps: 400
batch_size: 16
learning_rate: 0.001
simulated_blocks: 10
sources:
  - {path: night/train, share: 0.45, green_share: 0.1}
  - {path: day/train, share: 0.2}
  - {path: simulated, share: 0.2}
  - path: night_row
    share: 0.15
    model_labelled:
      shoot: ["000367", "000397", "000403", "000446", "000460"]
held_out: ["000318", "000319", "000320", "000321", "000366", "000396", "000398", "000459"]
