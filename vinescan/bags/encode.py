"""Core types to messages."""

from __future__ import annotations

import dataclasses
import math
from typing import Iterable

import numpy as np

from vinescan.arrays import Floats
from vinescan.bags import topics
from vinescan.bags.cdr import Message, build, serialized, stamped, time_of, typestore
from vinescan.gnss.fix import Fix, Mode
from vinescan.health import Alert, Status
from vinescan.mapping.inputs import Snapshot
from vinescan.mapping.windows import Window
from vinescan.optics import Intrinsics
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame
from vinescan.settings import Settings

NO_FIX, UNAUGMENTED, SATELLITE_AUGMENTED, GROUND_AUGMENTED = -1, 0, 1, 2  # NavSatStatus
GPS_SERVICE = 1
STATUS_PREFIX = "vinescan: "
UNKNOWN_COVARIANCE, APPROXIMATED_COVARIANCE, KNOWN_COVARIANCE = 0, 1, 3
STATUS_AND_USUAL_SIGMA_M = {
    Mode.SINGLE: (UNAUGMENTED, 2.0),
    Mode.DGNSS: (SATELLITE_AUGMENTED, 0.75),
    Mode.SBAS: (SATELLITE_AUGMENTED, 0.75),
    Mode.RTK_FLOAT: (GROUND_AUGMENTED, 0.3),
    Mode.RTK_FIXED: (GROUND_AUGMENTED, 0.02),
    Mode.DEAD_RECKONING: (NO_FIX, 10.0),
}


def settings_message(settings: Settings, stamp_ns: int) -> Message:
    return serialized(topics.SETTINGS, stamp_ns, data=settings.model_dump_json())


def frame_message(frame: Frame) -> Message:
    return _jpeg_message(topics.IMAGE[frame.side], frame.stamp_ns, frame.jpeg)


def snapshot_message(snapshot: Snapshot) -> Message:
    return _jpeg_message(topics.SNAPSHOT[snapshot.side], snapshot.stamp_ns, snapshot.jpeg)


def _jpeg_message(topic: topics.Topic, stamp_ns: int, jpeg: bytes) -> Message:
    data = np.frombuffer(jpeg, np.uint8)
    return stamped(topic, stamp_ns, optical_frame(topic.side), format="jpeg", data=data)


def camera_info_message(side: str, stamp_ns: int, optics: Intrinsics) -> Message:
    width_px, height_px, focal_x, focal_y, centre_x, centre_y = optics
    projection = np.array(
        [[focal_x, 0, centre_x, 0], [0, focal_y, centre_y, 0], [0, 0, 1, 0]], float
    )
    return stamped(
        topics.CAMERA_INFO[side],
        stamp_ns,
        optical_frame(side),
        height=height_px,
        width=width_px,
        distortion_model="plumb_bob",
        d=np.zeros(5),
        k=projection[:, :3].flatten(),
        r=np.eye(3).flatten(),
        p=projection.flatten(),
        binning_x=0,
        binning_y=0,
        roi=build("sensor_msgs/msg/RegionOfInterest", 0, 0, 0, 0, False),
    )


def fix_messages(fix: Fix, stamp_ns: int) -> list[Message]:
    status, usual_sigma_m = STATUS_AND_USUAL_SIGMA_M[fix.mode]
    variance_m2 = (fix.sigma_m if fix.sigma_m > 0 else usual_sigma_m) ** 2
    covariance = (np.diag([0.5, 0.5, 2]).flatten() * variance_m2, APPROXIMATED_COVARIANCE)
    if fix.covariance_m2:
        covariance = (np.array(fix.covariance_m2, float), KNOWN_COVARIANCE)
    position = _position(stamp_ns, status, (fix.latitude, fix.longitude, fix.height_m), *covariance)
    utc = time_of(fix.utc_ns or 0)
    messages = [
        position,
        stamped(topics.GNSS_STATUS, stamp_ns, "gnss", mode=fix.mode.value, utc=utc),
    ]
    if fix.velocity_m_s is not None:
        east_north_up = fix.velocity_m_s.real, fix.velocity_m_s.imag, 0.0
        vectors = (build("geometry_msgs/msg/Vector3", *xyz) for xyz in (east_north_up, (0.0,) * 3))
        twist = build("geometry_msgs/msg/Twist", *vectors)
        messages.append(stamped(topics.VELOCITY, stamp_ns, "map", twist=twist))
    return messages


def no_fix_message(stamp_ns: int) -> Message:
    return _position(stamp_ns, NO_FIX, (math.nan,) * 3, np.zeros(9), UNKNOWN_COVARIANCE)


def _position(
    stamp_ns: int, status: int, place: tuple[float, ...], covariance_m2: Floats, kind: int
) -> Message:
    return stamped(
        topics.FIX,
        stamp_ns,
        "gnss",
        status=build("sensor_msgs/msg/NavSatStatus", status, GPS_SERVICE),
        **dict(zip(("latitude", "longitude", "altitude"), place)),
        position_covariance=covariance_m2,
        position_covariance_type=kind,
    )


def depth_message(side: str, stamp_ns: int, png: bytes) -> Message:
    frame_id, data = f"{side}_depth_optical", np.frombuffer(png, np.uint8)
    return stamped(topics.DEPTH[side], stamp_ns, frame_id, format="16UC1; png", data=data)


def diagnostics_message(statuses: Iterable[Status], stamp_ns: int) -> Message:
    entries = [
        build(
            "diagnostic_msgs/msg/DiagnosticStatus",
            level=status.level,
            name=STATUS_PREFIX + status.name,
            message=status.message,
            hardware_id="vinescan",
            values=[
                build("diagnostic_msgs/msg/KeyValue", k, str(v)) for k, v in status.values.items()
            ],
        )
        for status in statuses
    ]
    return stamped(topics.DIAGNOSTICS, stamp_ns, "", status=entries)


def alert_message(alert: Alert) -> Message:
    fields = alert._asdict()
    stamp_ns, start = fields.pop("stamp_ns"), time_of(fields.pop("start_ns"))
    return stamped(topics.ALERTS, stamp_ns, "", start=start, **fields)


def observation_message(observation: Observation) -> Message:
    clusters = observation.clusters
    return stamped(
        topics.OBSERVATION[observation.side],
        observation.stamp_ns,
        optical_frame(observation.side),
        width_px=observation.width_px,
        height_px=observation.height_px,
        scout=observation.scout,
        berry_network=observation.berry_network,
        unusable_reason=observation.unusable_reason,
        keep_chance=observation.keep_chance,
        canopy_profile_pct=observation.canopy_profile_pct,
        features=observation.features,
        boxes_px=clusters["box_px"].flatten(),
        scores=clusters["score"].copy(),
        closures_pct=clusters["closure_pct"].copy(),
        berry_counts=clusters["berry_count"].copy(),
        berry_diameters_px=clusters["berry_diameter_px"].copy(),
    )


def window_messages(window: Window) -> list[Message]:
    """Each topic takes the window's fields of the same names as its own."""
    values = {
        name: math.nan if value is None else value for name, value in window._asdict().items()
    }
    messages = []
    for topic in topics.WINDOWS:
        names = (field.name for field in dataclasses.fields(typestore().types[topic.type]))
        fields = {name: values[name] for name in names if name in values}
        messages.append(stamped(topic, window.stamp_ns, "map", **fields))
    return messages


def optical_frame(side: str) -> str:
    return f"{side}_camera_optical"
