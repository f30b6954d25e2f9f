task: leaf
arch: efficientnet_b4
steps: 160
batch_size: 12
learning_rate: 0.0006
sources:
  - path: leaves/train
    credit: Hughes, Salathé and Mohanty (PlantVillage)
    licence: CC BY-SA 3.0
