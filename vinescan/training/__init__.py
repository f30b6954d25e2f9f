"""Training of every model. Needs the `train` extra; the kit never loads it."""

import os

os.environ.setdefault("HF_HUB_DISABLE_TELEMETRY", "1")  # before timm or transformers is imported
