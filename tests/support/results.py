"""Reading Vinescan's outputs with other libraries than those that wrote them."""

import csv
import math

from mcap.reader import make_reader
from rosbags.typesys import Stores, get_types_from_msg, get_typestore

YIELD_FIELDS = ("longitude", "latitude", "length_m", "sides", "frames", "fruit_area_m2_per_m")
YIELD_FIELDS += ("clusters_per_m", "yield_t_ha", "yield_low_t_ha", "yield_high_t_ha")
CLOSURE_FIELDS = (
    "frames",
    "closure_pct",
    "closure_se_pct",
    "closure_clusters",
    "berry_diameter_mm",
)
CANOPY_FIELDS = ("frames", "canopy_pct", "gaps", "gap_length_m")
WINDOW_FIELDS = {"yield": YIELD_FIELDS, "closure": CLOSURE_FIELDS, "canopy": CANOPY_FIELDS}


def read_csv(path):
    with path.open(newline="", encoding="utf-8") as file:
        return list(csv.DictReader(file))


def read_topic(bag, topic):
    """Decoded with nothing but the definitions embedded in the bag."""
    messages, store = [], None
    for path in sorted(bag.glob("*.mcap")):
        with path.open("rb") as file:
            for schema, _, message in make_reader(file, validate_crcs=True).iter_messages([topic]):
                if store is None:
                    store = get_typestore(Stores.EMPTY)
                    store.register(get_types_from_msg(schema.data.decode(), schema.name))
                messages.append(store.deserialize_cdr(message.data, schema.name))
    return messages


def final_values(messages, fields):
    """The last word on each window that was not withdrawn. Takes messages or dictionaries."""
    rows = [message if isinstance(message, dict) else vars(message) for message in messages]
    last = {row["window_id"]: row for row in rows}
    return {
        window_id: [None if math.isnan(row[field]) else row[field] for field in fields]
        for window_id, row in last.items()
        if row["frames"]
    }
