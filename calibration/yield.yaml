# Turns visible fruit into weight. These numbers only show the form: `vinescan calibrate` writes
# yours, with measured errors and tied to your cameras. docs/yield.md explains each key.
format: 1

# Blocks that no group lists get no tonnes, unless they borrow a group's here.
other_blocks_use: example

groups:
  - name: example
    blocks: [North, South]
    variety: Merlot
    trellis: VSP
    # "harvest" if the weights are those at harvest; "survey" if on the day of the survey.
    weight_at: harvest
    # Kilograms for each square metre of visible fruit.
    factor: 15.0
    source: an example, not a measurement
