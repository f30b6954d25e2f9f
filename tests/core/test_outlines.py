import numpy as np
import pytest
import shapely

from tests.support.outlines import outline_of, write_geojson
from tests.support.results import read_csv
from vinescan.errors import VinescanError
from vinescan.mapping.mapper import Mapper
from vinescan.mapping.outlines import with_fitted_rows
from vinescan.settings import Block, Settings
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.scoring import mapper_inputs
from vinescan.simulation.simulate import simulate
from vinescan.simulation.truth import row_lines
from vinescan.simulation.vineyard import Vineyard
from vinescan.survey.options import Options
from vinescan.survey.replay import replay

UNRENDERED = Vineyard(Scenario(seed=12, rows=3, gnss="rtk"))


def surveyed(vineyard, outline, **changes):
    mapper, blocks = Mapper(), [Block(name="A", outline=outline.wkt)]
    for item in mapper_inputs(Drive(vineyard.driven_with(**changes)), False):
        is_settings = isinstance(item, Settings)
        mapper.add(item.model_copy(update={"blocks": blocks}) if is_settings else item)
    mapper.windows()
    mapper.add(with_fitted_rows(mapper))
    return mapper.settings.rows, {window.window_id: window for window in mapper.windows()}


@pytest.mark.parametrize("seed", range(6))
def test_an_outline_gives_the_true_rows_and_lasting_ids_however_it_is_driven(seed):
    rng = np.random.default_rng(seed)
    shape = {"row_bearing_deg": rng.uniform(0, 360), "row_spacing_m": rng.uniform(2.4, 3.4)}
    shape["curve_radius_m"] = 80 if seed % 3 == 0 else None
    vineyard = Vineyard(Scenario(seed=seed, rows=4, row_length_m=25, gnss="rtk", **shape))
    outline = outline_of(vineyard, side_m=[0.0, 1.5, 2.8][seed // 2], end_m=rng.uniform(0, 2))
    rows, first = surveyed(vineyard, outline)
    assert [row.row for row in rows] == ["1", "2", "3", "4"]
    for fitted, true in zip(rows, row_lines(vineyard)):
        middle = shapely.LineString(true.longitude_latitude).interpolate(0.5, normalized=True)
        assert shapely.LineString(fitted.longitude_latitude).distance(middle) < 4e-6
    _, second = surveyed(vineyard, outline, alleys=(3, 1))
    assert len(second) >= 16
    for name, window in second.items():
        moved = window.longitude - first[name].longitude, window.latitude - first[name].latitude
        assert np.hypot(*moved) < 8e-6


def test_rows_count_from_the_growers_first_number_and_side(vinescan, unrendered, tmp_path):
    about = {"Name": "Hill", "Variety": "Syrah", "Row spacing": "3,0 m", "First row": 101}
    blocks = write_geojson(tmp_path / "hill.geojson", (outline_of(UNRENDERED), about))
    for source, names in ((blocks, "101 102 103"), (unrendered / "blocks.geojson", "1 2 3")):
        latitudes = []
        for side in ("north", "S"):
            out = tmp_path / f"{source.stem}-{side}"
            replay(unrendered / "bag", out, Options(blocks=source, rows_from={"": side}))
            windows = read_csv(out / "windows.csv")
            rows = [[w for w in windows if w["row"] == name] for name in names.split()]
            latitudes.append([np.mean([float(w["latitude"]) for w in row]) for row in rows])
        assert latitudes[0] == sorted(latitudes[0], reverse=True)
        assert latitudes[0] == pytest.approx(latitudes[1][::-1], abs=1e-7)
    arguments = ["replay", unrendered / "bag", "--blocks", blocks, "--out", tmp_path / "x"]
    assert "not a side" in vinescan(*arguments, "--rows-from", "uphill", succeeds=False).stderr
    assert "none of the blocks" in vinescan(*arguments, "--first-row", "B=3", succeeds=False).stderr


def test_frames_outside_every_block_are_left_out_and_counted(unrendered, tmp_path):
    whole = outline_of(UNRENDERED)
    west, south, east, north = whole.bounds
    half = whole.intersection(shapely.box(west, south, (west + east) / 2, north))
    far = shapely.box(east + 0.01, south, east + 0.011, north)
    path = write_geojson(tmp_path / "a.geojson", (half, {"name": "A"}), (far, {"name": "B"}))
    summary = replay(unrendered / "bag", tmp_path / "half", Options(blocks=path))
    (block,) = summary["blocks"]
    assert block["surveyed_length_m"] == pytest.approx(48, abs=4)
    assert summary["frames_left_out"]["outside_blocks"] > 0.35 * summary["frames_total"]
    assert summary["blocks_not_surveyed"] == ["B"]
    write_geojson(path, (far, {}))
    nothing = replay(unrendered / "bag", tmp_path / "none", Options(blocks=path))
    assert (nothing["windows"], nothing["frames_used"]) == (0, 0)
    assert nothing["frames_left_out"]["outside_blocks"] > 0.95 * nothing["frames_total"]


def test_an_outline_with_latitude_first_is_caught(tmp_path):
    scenario = Scenario(rows=2, row_length_m=10, longitude=7.9, latitude=44.6)
    simulate(scenario, tmp_path / "sim", render=False)
    swapped = shapely.transform(outline_of(Vineyard(scenario)), np.fliplr)
    options = Options(blocks=write_geojson(tmp_path / "a.geojson", (swapped, {})))
    with pytest.raises(VinescanError, match="longitude first"):
        replay(tmp_path / "sim/bag", tmp_path / "survey", options)
