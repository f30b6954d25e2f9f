"""Disease, severity and advice from a scout's photo of one leaf."""

DISEASES = BLACK_ROT, ESCA, LEAF_BLIGHT, HEALTHY = "black_rot", "esca", "leaf_blight", "healthy"
UNKNOWN = "unknown"
# The leaf network's classes, in the order of its outputs. The last two are reasons for `unknown`.
UNFAMILIAR, NO_LEAF = "unfamiliar_symptoms", "not_a_leaf_close_up"
CLASSES = (*DISEASES, UNFAMILIAR, NO_LEAF)
UNSURE = "unsure"
GRADES = ("mild", "moderate", "severe", "critical")
TABLE_FILE, LAYER_FILE = "leaves.csv", "leaves.geojson"
SIDE_PX, REFERENCE_SIDE_PX = 256, 380
