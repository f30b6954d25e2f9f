"""Each model that the trainer can make, with its data and its loss."""

from __future__ import annotations

from vinescan.training.tasks.base import Task
from vinescan.training.tasks.berry import BerryTask
from vinescan.training.tasks.grapesam import ClustersTask, PointsTask
from vinescan.training.tasks.scout import CanopyTask, FilterTask, ScoutTask

TASKS: dict[str, type[Task]] = {
    "scout": ScoutTask,
    "berry": BerryTask,
    "filter": FilterTask,
    "canopy": CanopyTask,
    "points": PointsTask,
    "clusters": ClustersTask,
}
