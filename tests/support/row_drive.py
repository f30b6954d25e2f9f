"""Image folders and a generated track, as `vinescan import` takes them."""

from tests.support import nmea

START_S = 1_757_059_200
SPEED_M_S = 3.3
METRES_PER_DEGREE_NORTH = 111_006.6  # at 38.5 degrees


def write_row_drive(images, folder, with_rmc=True):
    """Both cameras at 15 Hz, heading north. Returns the arguments of `vinescan import`."""
    for side, order, offset_ms in (("left", images, 100), ("right", images[::-1], 120)):
        (folder / side).mkdir(parents=True)
        for index, image in enumerate(order):
            stamp_ms = START_S * 1000 + offset_ms + round(index * 1000 / 15)
            (folder / side / f"cam2_{stamp_ms}.jpg").symlink_to(image.resolve())
    times_s = [step / 10 for step in range(round(len(images) / 1.5) + 4)]
    epochs = [
        nmea.epoch(
            START_S + time_s,
            38.5 + SPEED_M_S * time_s / METRES_PER_DEGREE_NORTH,
            -121.7,
            quality=2,
            speed_m_s=SPEED_M_S,
            with_rmc=with_rmc,
        )
        for time_s in times_s
    ]
    (folder / "track.nmea").write_bytes(b"".join(epochs))
    return ["--left", folder / "left", "--right", folder / "right", "--gnss", folder / "track.nmea"]
