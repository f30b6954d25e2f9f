task: scout
arch: mobilenetv4
steps: 11000
coarse_share: 0.4
batch_size: 12
learning_rate: 0.0012
slimming: {steps: 8800, batch_size: 8, learning_rate: 0.0004, weight_decay: 0}
filter_head: {steps: 900, batch_size: 16, learning_rate: 0.003}
int8_crops: 240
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
  - path: wgisd/clusters_train.json
    share: 0.19
    filter_share: 0.1
    night_share: 0.2
    credit: &embrapa Santos, de Souza, dos Santos and Avila (Embrapa WGISD)
    licence: CC BY-NC 4.0
  - path: wgisd/berries_train.json
    share: 0.07
    filter_share: 0.03
    night_share: 0.2
    credit: *embrapa
    licence: CC BY-NC 4.0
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
  # Masked WGISD images and a range of the canopy set, to score on.
  CDY_2018, CDY_2042, CFR_1628, CFR_1654, CFR_20180427_141128570, CSV_1871, CSV_1886,
  CSV_20180427_144513954, SVB_1946, SVB_1960, SYH_2017-04-27_1236, SYH_2017-04-27_1312, "203",
  "204", "205", "206", "207", "208", "209", "210", "218", "219", "220", "221",
  # Frames that are neither clearly good nor clearly ruined.
  "000318", "000319", "000320", "000321", "000366", "000396", "000398", "000459",
]
notes: |
  `docs/measurements.md` in the repository has its accuracy. The real night frames show ripe blue
  fruit in one vineyard. Green fruit at night comes only from simulated, relit and recoloured
  images, and no real frame of it was tested. No night frame has a person's mask, canopy or verdict,
  so those outputs are unchecked at night. Touching bunches of the canopy set count as one cluster.
  Some WGISD images are from its official test split, so do not score this network on that split.
  The recipe gives a like network, not this one. This run was restarted at step 5,900 from its
  averaged weights. It was slimmed in two runs: 4,300 steps at a rate of 0.00025, on 8 simulated
  blocks and at first without the labels, and then 4,500 steps. The filter head was trained before
  slimming, and briefly after each run.
