"""Each model that the trainer can make, with its data and its loss."""

from __future__ import annotations

from vinescan.training.task import Trainable
from vinescan.training.tasks.berry import BerryTask
from vinescan.training.tasks.grapesam import ClustersTask, PointsTask
from vinescan.training.tasks.leaf import LeafTask
from vinescan.training.tasks.scout import CanopyTask, FilterTask, ScoutTask
from vinescan.training.tasks.yields import YieldTask

TASKS: dict[str, type[Trainable]] = {
    "scout": ScoutTask,
    "berry": BerryTask,
    "leaf": LeafTask,
    "filter": FilterTask,
    "canopy": CanopyTask,
    "points": PointsTask,
    "clusters": ClustersTask,
    "yield": YieldTask,
}
