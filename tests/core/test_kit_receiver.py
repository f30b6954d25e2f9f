import struct

import pytest
from sbp.msg import SBP

from tests.support import nmea
from tests.support.devices import Server
from vinescan.bags import topics
from vinescan.bags.cdr import typestore
from vinescan.health import ERROR, OK
from vinescan.kit import receiver as receiver_module
from vinescan.kit.clock import KitClock
from vinescan.kit.receiver import Receiver
from vinescan.settings.devices import Gnss


class Bench:
    def __init__(self, device, gnss):
        self.device, self.messages = device, []
        self.receiver = Receiver(gnss, KitClock(0), self.messages.append)
        self.receiver.step()

    def send(self, data):
        for start in range(0, len(data), 2000):
            self.device.write(data[start : start + 2000])
            self.receiver.step()
        self.receiver.step()
        return self.receiver.statuses()[0]

    def published(self, topic):
        return [
            typestore().deserialize_cdr(m.data, topic.type)
            for m in self.messages
            if m.topic == topic
        ]

    def fixes(self):
        return [fix for fix in self.published(topics.FIX) if fix.status.status >= 0]


@pytest.fixture(params=["serial", "tcp"])
def bench(request, terminal, monkeypatch):
    monkeypatch.setattr(receiver_module, "POLL_S", 0.05)
    monkeypatch.setattr(receiver_module, "RETRY_S", 0)
    if request.param == "serial":
        bench = Bench(terminal, Gnss(port=str(terminal.path)))
    else:
        server = Server()
        bench = Bench(server, Gnss(host="127.0.0.1", tcp_port=server.port))
    yield bench
    bench.receiver.close()


def heartbeat(flags):
    return SBP(65535, 7, 4, struct.pack("<I", flags)).to_binary()


@pytest.mark.parametrize(
    ("name", "count", "mode", "status"),
    [
        ("libsbp/roundtrip.sbp", 466, "sbas", 1),
        ("libsbp/filter.bin", 160, "sbas", 1),
        ("swift-toolbox/piksi-relay-1min.sbp", 661, "rtk_fixed", 2),
    ],
)
def test_real_piksi_logs_give_fixes_with_mode_and_covariance(
    bench, data, name, count, mode, status
):
    assert bench.send((data / "gnss" / name).read_bytes()).level < ERROR
    fixes = bench.fixes()
    assert len(fixes) in (count - 1, count)  # the last epoch may still be open
    assert (fixes[-1].status.status, fixes[-1].position_covariance_type) == (status, 3)
    assert 0 < fixes[-1].position_covariance[0] < 1
    last = bench.published(topics.GNSS_STATUS)[-1]
    assert last.mode == mode
    assert last.header.stamp.sec < 10**9 < last.utc.sec  # the kit's clock, tied to UTC
    assert len(bench.published(topics.VELOCITY)) == len(fixes)


def test_it_reconnects_and_tells_float_from_fixed(bench):
    bench.send(b"".join(nmea.epoch(1e9 + step / 10, 38.5, 7, quality=5) for step in range(4)))
    bench.device.unplug()
    bench.receiver.step()
    bench.device.plug()
    bench.receiver.step()
    status = bench.send(
        b"\xff\xfe\x00" + b"".join(nmea.epoch(1e9 + 9 + step / 10, 38.5, 7) for step in range(4))
    )
    assert [s.mode for s in bench.published(topics.GNSS_STATUS)] == ["rtk_float"] * 3 + [
        "rtk_fixed"
    ] * 3
    assert (status.level, status.values["junk_bytes"]) == (OK, 3)


def test_gga_alone_still_gives_a_speed(bench):
    bench.send(
        b"".join(
            nmea.epoch(1e9 + s / 10, 38.5 + s * 0.3 / 111_000, 7, with_rmc=False) for s in range(9)
        )
    )
    assert bench.published(topics.VELOCITY)[-1].twist.linear.y == pytest.approx(3, abs=0.02)


@pytest.mark.parametrize(
    ("stream", "cause"),
    [
        (heartbeat(1 << 31) * 20, "no POS_LLH (522)"),
        (bytes(range(256)), "Check gnss.baud"),
        (nmea.sentence("GPGGA,,,,,,0,,,,M,,M,,") * 9, "too little sky"),
        ((heartbeat(0) + SBP(522, 7, 34, bytes(34)).to_binary()) * 5, "antenna"),
    ],
    ids=["heartbeats only", "wrong baud", "no sky", "no antenna"],
)
def test_without_a_fix_the_cause_is_named_and_no_point_is_published(bench, stream, cause):
    status = bench.send(stream)
    assert status.level == ERROR
    assert cause in status.message
    assert not bench.fixes()
    assert bench.published(topics.FIX)[0].status.status == -1
