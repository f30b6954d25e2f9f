task: leaf
arch: mobilenetv4
steps: 2000
batch_size: 32
learning_rate: 0.001
sources:
  - path: leaves/train
    credit: Hughes, Salathé and Mohanty (PlantVillage)
    licence: CC BY-SA 3.0
  # Scenes: backgrounds for the leaves, and pictures that are no close-up of one.
  - path: wgisd/clusters_train.json
    credit: Santos, de Souza, dos Santos and Avila (Embrapa WGISD)
    licence: CC BY-NC 4.0
  - path: day/train
    credit: &davis Olenskyj, Fei, Bailey, Earles and colleagues, UC Davis
  - path: night/train
    credit: *davis
  - path: closure/train
    credit: Trivedi, Zhou, Moon, Meyers, Jiang, Lu and Vanden Heuvel (2023)
notes: |
  `docs/measurements.md` in the repository has its accuracy. Every leaf that it learnt from was
  photographed on a plain background, and no field photo was scored. It knows no mildew. Each class
  shows about one variety. Outlines and symptoms are model-labelled, by colour rules, and the
  unfamiliar symptoms and unrelated pictures were drawn.
