"""The line of status, and alerts large enough to see from the driver's seat."""

from __future__ import annotations

import textwrap

from vinescan.bags.cdr import Message
from vinescan.display import shapes
from vinescan.health import Alert

LIFETIME_S = 3  # so that a dead monitor does not leave good news on the screen
ALERT_COLUMNS, ALERT_TEXT_M, MAX_ALERTS = 40, 4.0, 2
ALERT_COLOUR, BAR_COLOUR = "#c00000", "#181818"


def status_message(line: str, alerts: list[Alert]) -> Message:
    texts = list(dict.fromkeys(alert.text for alert in alerts if alert.is_active))
    rows = [
        row
        for text in texts[:MAX_ALERTS]
        for row in textwrap.wrap(text, ALERT_COLUMNS, max_lines=3)
    ]
    height_m = ALERT_TEXT_M * (len(rows) + 0.8)
    place = 1j * (height_m / 2 - 32)
    banner = {"colour": ALERT_COLOUR, "action": shapes.ADD if rows else shapes.DELETE}
    return shapes.marker_message(
        [
            shapes.panel(
                ("status", 0), 29j, 400 + 4j, 5.0, colour=BAR_COLOUR, lifetime_s=LIFETIME_S
            ),
            shapes.label(("status", 1), line, 29j, 1.7, lifetime_s=LIFETIME_S),
            shapes.panel(
                ("alert", 0), place, complex(400, height_m), 5.5, lifetime_s=LIFETIME_S, **banner
            ),
            shapes.label(("alert", 1), "\n".join(rows), place, ALERT_TEXT_M, lifetime_s=LIFETIME_S),
        ]
    )
