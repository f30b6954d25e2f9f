"""Training and scoring of the shipped networks. Needs the `train` extra; the kit never loads it."""
