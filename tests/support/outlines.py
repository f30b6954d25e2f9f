"""A simulated block's outline, as a grower might draw it."""

import json

import numpy as np
import shapely

from vinescan.simulation.truth import row_lines


def outline_of(vineyard, side_m=1.5, end_m=1.0):
    """In degrees. Its first corner is at the start of row 1."""
    plane, lines = vineyard.scenario.plane, row_lines(vineyard)
    first, last = (
        plane.to_metres(*np.array(r.longitude_latitude).T) for r in (lines[0], lines[-1])
    )
    sides = []
    for own, other in ((first, last), (last, first)):
        tangents = np.gradient(own) / np.abs(np.gradient(own))
        outward = 1j * tangents * np.sign(((own[0] - other[0]) / (1j * tangents[0])).real)
        side = own + side_m * outward
        side[[0, -1]] += end_m * tangents[[0, -1]] * [-1, 1]
        sides.append(side)
    return shapely.Polygon(plane.to_degrees(np.concatenate([sides[0], sides[1][::-1]])))


def write_geojson(path, *shapes_and_properties):
    features = [
        {"type": "Feature", "geometry": shape.__geo_interface__, "properties": properties}
        for shape, properties in shapes_and_properties
    ]
    path.write_text(json.dumps({"type": "FeatureCollection", "features": features}))
    return path
