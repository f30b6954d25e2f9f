"""Calls the leaf service with each file: leaf_client.py FOLDER IMAGE..."""

import array
import sys
import time
from pathlib import Path

from listener import Listener, start
from vinescan_msgs.srv import DiagnoseLeaf


def main(folder, *images):
    listener, node = Listener(), start("leaf")
    client = listener.node.create_client(DiagnoseLeaf, "/vinescan/leaf/diagnose")
    listener.spin(60, client.service_is_ready)
    for image in images:
        request = DiagnoseLeaf.Request()
        request.image.data = array.array("B", Path(image).read_bytes())
        answer, start_s = client.call_async(request), time.monotonic()
        listener.spin(30, answer.done)
        names = ("success", "message", "disease", "severity_pct", "advice", "descriptor_names")
        fields = {name: getattr(answer.result(), name) for name in names}
        listener.heard["answers"].append({**fields, "took_s": time.monotonic() - start_s})
    listener.stop({"leaf": node})
    listener.save(folder)


if __name__ == "__main__":
    main(*sys.argv[1:])
