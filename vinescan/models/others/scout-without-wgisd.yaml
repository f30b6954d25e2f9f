# The scout without the non-commercial set, and for a seventh as long.
task: scout
arch: mobilenetv4
steps: 1500
coarse_share: 0.6
batch_size: 12
learning_rate: 0.0015
filter_head: {steps: 100, batch_size: 16, learning_rate: 0.003}
canopy_teacher: facebook/dinov2-small
sources:
  - path: night/train
    share: 0.31
    green_share: 0.1
    credit: &davis Olenskyj, Fei, Bailey, Earles and colleagues, UC Davis
  - path: day/train
    share: 0.16
    night_share: 0.1
    credit: *davis
  - path: canopy
    share: 0.14
    filter_share: 0.08
    night_share: 0.2
    credit: Milella, Marani, Petitti and Reina (S3CavVineyardDataset)
  - path: closure/train
    share: 0.045
    credit: Trivedi, Zhou, Moon, Meyers, Jiang, Lu and Vanden Heuvel (2023)
  - path: simulated
    share: 0.085
    filter_share: 0.15
  - path: night_row
    share: 0
    filter_share: 0.12
    green_share: 0.1
    model_labelled:
      shoot: ["000367", "000397", "000403", "000446", "000460"]
    credit: *davis
held_out: [
  "203", "204", "205", "206", "207", "208", "209", "210", "218", "219", "220", "221",
  # Frames that are neither clearly good nor clearly ruined.
  "000318", "000319", "000320", "000321", "000366", "000396", "000398", "000459",
]
