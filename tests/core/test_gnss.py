import csv
import io
import json
import math
import struct

import pytest
from hypothesis import given
from hypothesis import strategies as st
from sbp.msg import SBP

from tests.support import nmea
from vinescan.gnss.decoder import Decoder, read_log
from vinescan.gnss.fix import Mode

EPOCHS = {
    "libsbp/roundtrip.sbp": 466,
    "libsbp/filter.bin": 160,
    "libsbp/short.sbp": 1,
    "swift-toolbox/piksi-relay-1min.sbp": 661,
    "gpsd/nmea-rtk.log": 122,
    "gpsd/quectel-eg25-g.log": 23,
    "gpsd/hemi.log": 21,
    "gpsd/rst39.log": 41,
    "gpsd/gp-320fw-2019-04-07-coldboot.log": 2,
}
MIDNIGHT_S = 1_757_030_400
WEEK_MS = 604_800_000


def sbp_epoch(week, week_ms, flags=4, sender=7, latitude=38.5):
    payloads = {
        258: struct.pack("<HIiB", week, week_ms, 0, 1),
        522: struct.pack("<IdddHHBB", week_ms, latitude, -121.7, 20.0, 15, 30, 12, flags),
        526: struct.pack("<IiiiHHBB", week_ms, 3000, -1000, 0, 5, 5, 12, 1),
    }
    return b"".join(SBP(kind, sender, len(p), p).to_binary() for kind, p in payloads.items())


def decode(*chunks):
    decoder = Decoder()
    return [fix for chunk in chunks for fix in decoder.feed(chunk)] + decoder.flush()


SBP_EPOCHS = [sbp_epoch(2382, 100 * step) for step in range(6)]
NMEA_EPOCHS = [nmea.epoch(MIDNIGHT_S + step / 10, 38.5, -121.7) for step in range(6)]


@pytest.mark.parametrize(("name", "count"), EPOCHS.items())
def test_real_logs_give_their_epochs_in_any_chunking(data, name, count):
    fixes, raw = read_log(data / "gnss" / name), (data / "gnss" / name).read_bytes()
    assert len(fixes) == count
    chunked = decode(*(raw[start : start + 37] for start in range(0, len(raw), 37)))
    assert repr(chunked) == repr(decode(raw))


@pytest.mark.parametrize("name", [name for name in EPOCHS if name.startswith("gpsd")])
def test_the_command_matches_gpsd(data, vinescan, name):
    output = vinescan("gnss", data / "gnss" / name).stdout
    assert output.startswith("time,latitude,longitude,height_m,mode\n")
    ours = {row["time"][11:23]: row for row in csv.DictReader(io.StringIO(output))}
    lines = (data / "gnss" / f"{name}.chk").read_text(errors="replace").splitlines()
    reports = [json.loads(line) for line in lines if line.startswith('{"class":"TPV"')]
    shared = [r for r in reports if "lat" in r and r.get("time", "")[11:23] in ours]
    assert len({report["time"] for report in shared}) >= len(ours) / 4  # gpsd omits epochs
    for report in shared:
        row = ours[report["time"][11:23]]
        assert float(row["latitude"]) == pytest.approx(report["lat"], abs=1e-7)
        assert float(row["longitude"]) == pytest.approx(report["lon"], abs=1e-7)


@given(
    st.sampled_from([SBP_EPOCHS, NMEA_EPOCHS]),
    st.lists(
        st.binary(max_size=30) | st.sampled_from([b"\x55\x0a\x02", b"$GPGGA,1"]),
        min_size=6,
        max_size=6,
    ),
    st.lists(st.integers(0, 1200), max_size=30),
)
def test_junk_and_chunking_cost_no_fix(epochs, junk, cuts):
    raw = b"".join(before + epoch for before, epoch in zip(junk, epochs))
    bounds = [0, *sorted(cuts), len(raw) + 1200]
    fixes = decode(*(raw[start:end] for start, end in zip(bounds, bounds[1:])))
    assert len(fixes) == 6
    assert repr(fixes) == repr(decode(b"".join(epochs)))


@given(
    st.lists(
        st.sampled_from(["", "0", "1", "N", "W", "A", "x", "nan", "-1", "4807.038", "123519"]),
        max_size=16,
    )
)
def test_nonsense_fields_never_crash_or_leave_the_earth(fields):
    raw = b"".join(
        nmea.sentence(",".join([f"GP{kind}", "123519", *fields]))
        for kind in ("GGA", "RMC", "VTG", "GST", "ZDA")
    )
    fixes = decode(raw + NMEA_EPOCHS[0])
    assert fixes[-1].latitude == pytest.approx(38.5)
    assert all(abs(fix.latitude) <= 90 and fix.longitude != 0 for fix in fixes)


@given(st.floats(-89, 89).filter(bool), st.floats(1, 179), st.booleans())
def test_nmea_positions_survive_in_every_hemisphere(latitude, longitude, is_west):
    longitude *= -1 if is_west else 1
    (fix,) = decode(nmea.epoch(MIDNIGHT_S, latitude, longitude, speed_m_s=2, course_deg=90))
    assert (fix.latitude, fix.longitude) == pytest.approx((latitude, longitude), abs=1e-8)
    assert fix.height_m == 20
    assert fix.velocity_m_s == pytest.approx(2, abs=1e-3)


def test_sbp_modes_ignore_the_upper_flag_bits():
    fixes = decode(*(sbp_epoch(2382, 100 * mode, flags=0x20 | mode) for mode in range(8)))
    expected = [
        Mode.SINGLE,
        Mode.DGNSS,
        Mode.RTK_FLOAT,
        Mode.RTK_FIXED,
        Mode.DEAD_RECKONING,
        Mode.SBAS,
    ]
    assert [fix.mode for fix in fixes] == expected
    assert (fixes[0].velocity_m_s, fixes[0].sigma_m) == (-1 + 3j, 0.015)


def test_a_base_station_is_not_mistaken_for_the_vehicle():
    base = [sbp_epoch(2382, 100 * step, sender=0, latitude=10) for step in range(6)]
    fixes = decode(*(chunk for pair in zip(base, SBP_EPOCHS) for chunk in pair))
    assert [fix.latitude for fix in fixes] == [38.5] * 6


def test_time_runs_on_across_the_gps_week():
    fixes = decode(sbp_epoch(2382, WEEK_MS - 100), sbp_epoch(2383, 0))
    assert [fix.iso_time() for fix in fixes] == [
        "2025-09-06T23:59:41.900Z",
        "2025-09-06T23:59:42.000Z",
    ]


@pytest.mark.parametrize("dated_step", [-2, 2])
def test_one_date_serves_both_sides_of_midnight(tmp_path, dated_step):
    steps = range(-2, 3)
    epochs = [
        nmea.epoch(MIDNIGHT_S + s / 10, 38.5, -121.7, with_rmc=s == dated_step) for s in steps
    ]
    (tmp_path / "log").write_bytes(b"".join(epochs))
    stamps_ns = [fix.utc_ns for fix in read_log(tmp_path / "log")]
    assert stamps_ns == [MIDNIGHT_S * 10**9 + step * 10**8 for step in steps]


def test_a_wrong_checksum_drops_the_sentence():
    (fix,) = decode(NMEA_EPOCHS[0].replace(b"50.0", b"99.0"))
    assert math.isnan(fix.height_m)  # the RMC stood in for the GGA


@pytest.mark.parametrize(
    "content", [b"", nmea.sentence("GPGGA,,,,,,0,,,,M,,M,,") * 5, sbp_epoch(2382, 0, 0)]
)
def test_a_log_without_a_fix_says_so(vinescan, tmp_path, content):
    (tmp_path / "log").write_bytes(content)
    result = vinescan("gnss", tmp_path / "log", succeeds=False)
    assert "no position fix" in result.stderr
    assert not result.stdout
