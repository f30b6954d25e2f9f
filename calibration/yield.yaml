# Turns visible fruit into weight. These numbers only show the form: fit your own.
format: 1

# A block's weighed harvest in kg, divided by its fruit_area_m2 in the survey's summary.json.
# The survey must cover the whole block.
kg_per_m2: 15.0

# "harvest" if the weight was taken at harvest; "survey" if on the day of the survey.
weight_at: harvest

# Optional. How far off you expect a window to be; it fills yield_low_t_ha and yield_high_t_ha.
# range_pct: 25

# Optional. The scout named in summary.json; frames analysed by another are then refused.
# scout: scout-0123456789ab

source: an example, not a measurement
