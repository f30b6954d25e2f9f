"""A service that diagnoses one photo of a leaf."""

from __future__ import annotations

import math
import os
from typing import Any

from vinescan_msgs.srv import DiagnoseLeaf

from vinescan.leaf import UNKNOWN
from vinescan.leaf.advice import read_advice
from vinescan.leaf.diagnosis import Diagnoser
from vinescan.leaf.results import caption_of, result_of
from vinescan.perception.images import UnreadableImageError, open_photo
from vinescan_nodes.shell import Shell, run


class LeafNode(Shell):
    is_hurried = True

    def __init__(self) -> None:
        super().__init__("leaf")
        models = filter(None, self.parameter("models", "").split(os.pathsep))
        self._diagnoser = Diagnoser(self.backend_parameter(), models)
        self._advice = read_advice(self.path_parameter("advice"))
        self.node.create_service(DiagnoseLeaf, "/vinescan/leaf/diagnose", self._on_request)

    def _on_request(self, request: Any, response: Any) -> Any:
        try:
            diagnosis = self._diagnoser.diagnose(open_photo(bytes(request.image.data)))
        except UnreadableImageError as error:
            response.disease, response.message = UNKNOWN, str(error)
            response.confidence = response.severity_pct = response.canopy_pct = math.nan
            return response
        result = result_of(diagnosis, self._diagnoser.canopy_mask(diagnosis), self._advice)
        response.success, response.message = True, caption_of(result)
        for name in ("disease", "unknown_reason", "grade"):
            setattr(response, name, result[name] or "")
        for name in ("confidence", "severity_pct", "canopy_pct"):
            setattr(response, name, _number(result[name]))
        response.descriptor_names = list(result["descriptors"])
        response.descriptor_values = list(map(_number, result["descriptors"].values()))
        response.advice = result["advice"]
        return response


def _number(value: float | None) -> float:
    return math.nan if value is None else float(value)


def main() -> None:
    run(LeafNode)
