import numpy as np
import pytest

from vinescan.mapping.mapper import Mapper
from vinescan.settings import Settings
from vinescan.simulation.drive import Drive
from vinescan.simulation.scenario import Scenario
from vinescan.simulation.scoring import map_drive, mapper_inputs
from vinescan.simulation.vineyard import Vineyard


@pytest.fixture(scope="module")
def vineyard():
    return Vineyard(Scenario(seed=31, rows=2, row_length_m=40, gnss="sbas", weave_m=0))


def fruit_of(windows):
    return np.array([window.fruit_area_m2_per_m for window in windows])


@pytest.mark.parametrize("alleys", [(0, 1, 2), (1,)], ids=["both faces", "one face"])
def test_a_weave_that_the_receiver_cannot_see_moves_no_window_much(vineyard, alleys):
    straight, weaving = (
        fruit_of(map_drive(Drive(vineyard.driven_with(weave_m=weave_m, alleys=alleys)), True)[1])
        for weave_m in (0, 0.3)
    )
    assert weaving == pytest.approx(straight, rel=0.05)


def test_range_comes_from_the_frames_where_the_kit_file_has_it_wrong(vineyard):
    drive, mapper = Drive(vineyard), Mapper()
    for item in mapper_inputs(drive, True):
        if isinstance(item, Settings):
            kit = item.kit.model_copy(update={"fruit_zone_half_width_m": 0})
            item = item.model_copy(update={"kit": kit})
        mapper.add(item)
    mapper.windows()
    ranges_m = np.concatenate([s.frames["range_m"] for p in mapper.passes for s in p.sweeps])
    true_m = np.median([view.range_m for view in drive.views() if view.row])
    assert kit.range_m("left", 3) > 1.1 * true_m
    assert np.median(ranges_m) == pytest.approx(true_m, rel=0.01)
