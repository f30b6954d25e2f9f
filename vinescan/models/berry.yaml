task: berry
arch: mobilenetv4
steps: 10000
batch_size: 15
learning_rate: 0.002
weight_decay: 0.03
int8_crops: 400
berry_teacher: facebook/sam-vit-base
simulated_blocks: 10
sources:
  - path: closure/train
    share: 0.38
    credit: Trivedi, Zhou, Moon, Meyers, Jiang, Lu and Vanden Heuvel (2023)
  - path: wgisd/berries_train.json
    share: 0.27
    credit: Santos, de Souza, dos Santos and Avila (Embrapa WGISD); points by the authors of TSGYE (ICONIP 2020)
    licence: "CC BY-NC 4.0; points: none stated"
  - path: simulated
    share: 0.35
  # Without a share, these are only the scenes that cut-out clusters are put in.
  - path: night/train
    share: 0
    credit: &davis Olenskyj, Fei, Bailey, Earles and colleagues, UC Davis
  - path: day/train
    share: 0
    credit: *davis
notes: |
  `docs/measurements.md` in the repository has its accuracy. The white-board labels count stems as
  filled, and their outlines vary from tight to loose. Blur, haze and hidden share were learnt from
  synthetic damage. No real night cluster has a closure label, so closure at night is unchecked.
  The WGISD images are from its official test split, so do not score this network on that split.
  These weights had slightly different augmentation, so the recipe gives a like network, not this one.
