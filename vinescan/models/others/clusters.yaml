# GrapeSAM's Mask2Former, for as long as a CPU allows. The paper trains for 48 GPU hours.
task: clusters
arch: mask2former
steps: 70
batch_size: 2
learning_rate: 0.0002
sources:
  - {path: closure/train}
