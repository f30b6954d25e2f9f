"""The mapper: collects inputs, and works out again only the passes that they change."""

from __future__ import annotations

import datetime
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import shapely

from vinescan.arrays import Floats, Records
from vinescan.engines import Backend
from vinescan.errors import VinescanError
from vinescan.geodesy import LocalPlane
from vinescan.gnss.fix import utc_date
from vinescan.health import Alert
from vinescan.mapping.alleys import Alley, Layout, choose_alley
from vinescan.mapping.frames import FRAME, MIN_RANGE_M, Sweep, mostly_fruit, place_frames, summarise
from vinescan.mapping.growing_track import GrowingTrack
from vinescan.mapping.inputs import CameraInfo, ClockReading, Position, Velocity
from vinescan.mapping.passes import Pass, find_passes
from vinescan.mapping.profile import Profile
from vinescan.mapping.rows import Row, given_rows
from vinescan.mapping.table import StampedTable
from vinescan.mapping.track import POSITION, VELOCITY, Track
from vinescan.mapping.weight.frame_store import FrameStore
from vinescan.mapping.weight.weigher import Weigher
from vinescan.mapping.windows import Division, Window, divide_row, measure_windows
from vinescan.optics import Intrinsics
from vinescan.perception.observation import Observation
from vinescan.perception.perceiver import Frame
from vinescan.settings import SIDES, Kit, Settings

FAR_DEG = 1.0
FAR_FIXES = 10  # a receiver that has just started may send a few wild ones


class MappedPass(NamedTuple):
    source: Pass
    frame_counts: list[int]  # frames are never removed, so equal counts mean equal frames
    layout: Layout  # as it stood after this pass
    alley: Alley | None
    sweeps: list[Sweep]


class MappedRow(NamedTuple):
    row: Row
    sweeps: list[Sweep]
    division: Division
    windows: list[Window]


class Mapper:
    def __init__(self, backend: Backend = Backend.AUTO, gets_images: bool = False) -> None:
        """The arguments matter only to a calibration whose estimator is a network."""
        self.settings: Settings | None = None
        self._backend, self._gets_images, self._store = backend, gets_images, FrameStore()
        self.weigher = Weigher(None, self._store)
        self.frames = {side: StampedTable(FRAME, summarise) for side in SIDES}
        self.networks: set[tuple[str, str]] = set()
        self.first_clock_reading: ClockReading | None = None
        self.alerts: dict[tuple[int, str], Alert] = {}  # the last word on each
        self.track: Track | None = None
        self.passes: list[MappedPass] = []
        self.rows: dict[int, MappedRow] = {}
        self._positions, self._velocities = StampedTable(POSITION), StampedTable(VELOCITY)
        self._optics: dict[tuple[str, Intrinsics], int] = {}  # and the first stamp of each
        self._far_fixes = 0
        self._growing: GrowingTrack | None = None
        self.plane: LocalPlane | None = None
        self.outlines: dict[str, Any] = {}  # of the blocks, in metres
        self._knows_the_ground = False
        self._first_layout = Layout((), are_given=False)

    def add(self, item: object) -> None:
        """Take any decoded message. Those that do not bear on the map are ignored."""
        if isinstance(item, Observation):
            self.frames[item.side].add(item)
            if self.settings is None or self.weigher.needs_features:
                self._store.add_features(item)
            if (item.scout, item.berry_network) not in self.networks:
                self.networks.add((item.scout, item.berry_network))
                self._check_calibration()
        elif isinstance(item, Frame):
            if self.weigher.thumbnail_px:
                self._store.add_thumbnail(item, self.weigher.thumbnail_px)
        elif isinstance(item, Position):
            if self._is_near_the_rows(item):
                self._positions.add(tuple(item))
        elif isinstance(item, Velocity):
            self._velocities.add(tuple(item))
        elif isinstance(item, CameraInfo):
            key = item.side, item.intrinsics
            if item.stamp_ns < self._optics.get(key, np.inf):
                self._optics[key] = item.stamp_ns
                self._forget_passes()
        elif isinstance(item, Alert):
            known = self.alerts.setdefault((item.start_ns, item.kind), item)
            self.alerts[item.start_ns, item.kind] = max(known, item, key=lambda a: a.stamp_ns)
        elif isinstance(item, ClockReading):
            self.first_clock_reading = min(item, self.first_clock_reading or item)
        elif isinstance(item, Settings) and item != self.settings:
            self._configure(item)

    def windows(self) -> list[Window]:
        """Every window that has a frame, brought up to date."""
        positions = self._positions.records
        if self.settings is None or len(positions) < 2:
            return []
        origin = float(positions["longitude"][0]), float(positions["latitude"][0])
        if self.plane is None or (not self._knows_the_ground and self.plane.origin != origin):
            self.plane = LocalPlane(*origin)
        if self.weigher.date != self.date:
            self.weigher.date = self.date
            self._forget_passes()
        if self._growing is None or self._growing.plane is not self.plane:
            self._growing = GrowingTrack(self.plane)
        moved_ns = min(t.take_earliest_change_ns() for t in (self._positions, self._velocities))
        self.track, moved_ns = self._growing.update(positions, self._velocities, moved_ns)
        changed_ns = min(moved_ns, *(t.take_earliest_change_ns() for t in self.frames.values()))
        changed_rows = self._update_passes(self.track, changed_ns, self.settings)
        self._update_rows(changed_rows, self.settings, self.plane)
        windows: list[Window] = []
        for index in sorted(self.rows):
            windows += self.rows[index].windows
        return windows

    @property
    def date(self) -> datetime.date | None:
        """In UTC, as the drive began. Stamps stand in where the receiver tells no date."""
        clock, positions = self.first_clock_reading, self._positions.records
        if not (clock or len(positions)):
            return None
        return utc_date(clock.utc_ns if clock else int(positions["stamp_ns"][0]))

    @property
    def layout(self) -> Layout:
        return self.passes[-1].layout if self.passes else self._first_layout

    def sides_without_row(self) -> list[str]:
        """Cameras that, by the row lines, face no row on the latest pass."""
        if not (self.layout.are_given and self.passes):
            return []
        alley = self.passes[-1].alley
        return [side for side in SIDES if alley is None or not alley.faced_rows[side]]

    def calibration_problems(self) -> list[str]:
        """Why windows have no yield although there is a calibration."""
        reasons = (
            self.weigher.group_of(mapped.row, mapped.division.edges_m[[0, -1]].mean(), self.plane)
            for mapped in self.rows.values()
            if self.plane and mapped.windows and not mapped.windows[0].weight_at
        )
        return sorted({reason for reason in reasons if reason and isinstance(reason, str)})

    def is_in_a_pass(self) -> bool:
        """Whether the vehicle has not moved on from the latest one."""
        if self.track is None or not self.passes:
            return False
        after = self.track.stamp_ns.searchsorted(self.passes[-1].source.track.stamp_ns[-1], "right")
        return not self.track.part(slice(after, None)).is_moving.any()

    def heading_rad(self) -> float:
        """Of the vehicle at the last update, for display."""
        if self.track is None:
            return 0.0
        in_pass = self.is_in_a_pass()
        sign = self.passes[-1].source.forward_sign() if in_pass else self.track.speed_m_s[-1]
        return float(self.track.axis_rad[-1] + np.pi * (sign < 0))

    def focal_lengths_px(self, side: str, frames: Records) -> Floats:
        """From the newest camera info of each frame's size, or else the first; NaN without any."""
        focal_px = np.full((len(frames), 2), np.nan)
        known = sorted((ns, optics) for (own, optics), ns in self._optics.items() if own == side)
        for stamp_ns, optics in known:
            fits = (frames["width_px"] == optics.width_px) & (
                frames["height_px"] == optics.height_px
            )
            applies = fits & ((frames["stamp_ns"] >= stamp_ns) | np.isnan(focal_px[:, 0]))
            focal_px[applies] = optics.focal_x_px, optics.focal_y_px
        return focal_px

    def _configure(self, settings: Settings) -> None:
        kit, plane, rows, outlines = settings.kit, None, [], {}
        drawn = {
            block.name: shapely.from_wkt(block.outline)
            for block in settings.blocks
            if block.outline
        }
        places = shapely.get_coordinates(list(drawn.values()))[:1].tolist()
        if places := places or [row.longitude_latitude[0] for row in settings.rows[:1]]:
            plane = LocalPlane(*places[0])
            rows = given_rows(settings.rows, plane, kit.row_spacing_m)
            outlines = {
                name: shapely.transform(s, plane.to_east_north) for name, s in drawn.items()
            }
        unlined = outlines.keys() - {row.block for row in rows}
        spacings_m = [settings.spacing_m(settings.block(name)) for name in sorted(unlined)]
        spacing_m = min(spacings_m + [row.spacing_m for row in rows], default=kit.row_spacing_m)
        if spacing_m is None:
            raise VinescanError(
                "The row spacing is unknown. Give --row-spacing in metres, or --blocks with row "
                "lines, or set row_spacing_m in the kit file."
            )
        for side in SIDES:
            if kit.range_m(side, spacing_m) < MIN_RANGE_M:
                raise VinescanError(
                    f"With rows {spacing_m:.2f} m apart, the {side} camera would be in the fruit "
                    "zone. Check the row spacing, its left_m and fruit_zone_half_width_m."
                )
        self.weigher = Weigher(settings.calibration, self._store, self._backend)
        if self.weigher.thumbnail_px and not self._gets_images:
            raise VinescanError(
                "The calibration's estimator reads images, so it runs only in `vinescan replay`."
            )
        self.settings, self.plane, self.outlines = settings, plane, outlines
        self._knows_the_ground = plane is not None
        self._first_layout = Layout(tuple(rows), are_given=bool(rows))
        self._forget_passes()
        self._check_calibration()

    def _is_near_the_rows(self, position: Position) -> bool:
        if not (self.plane and self._knows_the_ground):
            return True
        longitude, latitude = self.plane.origin
        east_deg = (position.longitude - longitude + 180) % 360 - 180
        if max(abs(east_deg), abs(position.latitude - latitude)) < FAR_DEG:
            return True
        self._far_fixes += 1
        if self._far_fixes >= FAR_FIXES and not len(self._positions.records):
            raise VinescanError(
                f"The blocks lie at longitude {longitude:.3f}, latitude {latitude:.3f}, but the "
                f"vehicle is at {position.longitude:.3f}, {position.latitude:.3f}. Check that the "
                "blocks file is this vineyard's, and gives longitude first."
            )
        return False

    def _check_calibration(self) -> None:
        if self.settings and self.settings.calibration:
            self.settings.calibration.check_kit(self.settings.kit, self.settings.simulated)
            for scout, _ in self.networks:
                self.settings.calibration.check_scout(scout)

    def _forget_passes(self) -> None:
        self.passes, self.rows = [], {}

    def _update_passes(self, track: Track, changed_ns: float, settings: Settings) -> set[int]:
        """Each pass builds on those before it, so redo all from the first that differs."""
        # A pass's ends and kind depend on its neighbours, so look again from a few before.
        ended = sum(mapped.source.track.stamp_ns[-1] < changed_ns for mapped in self.passes)
        unchanged, passes = max(ended - 2, 0), []
        if unchanged:
            passes = [mapped.source for mapped in self.passes[:unchanged]]
            first = int(track.stamp_ns.searchsorted(passes[-1].track.stamp_ns[0]))
            track = track.part(slice(first, None))
        passes += find_passes(track)[bool(unchanged) :]
        for mapped, one_pass in zip(self.passes[unchanged:], passes[unchanged:]):
            counts = [len(frames) for frames in self._frames_of(one_pass)]
            if counts != mapped.frame_counts or not mapped.source.equals(one_pass):
                break
            unchanged += 1
        stale, self.passes = self.passes[unchanged:], self.passes[:unchanged]
        for one_pass in passes[unchanged:]:
            frames_by_side, sweeps = self._frames_of(one_pass), []
            sees_fruit = {side: mostly_fruit(frames) for side, frames in zip(SIDES, frames_by_side)}
            layout, alley = self.layout, None
            if kit := self._kit_for(one_pass, settings):
                layout, alley = choose_alley(self.layout, one_pass, sees_fruit, kit)
            for side, frames in zip(SIDES, frames_by_side):
                if alley:
                    focal_px = self.focal_lengths_px(side, frames)
                    where = one_pass, alley, layout.rows, settings.kit
                    sweeps += place_frames(side, frames, focal_px, *where)
            counts = [len(frames) for frames in frames_by_side]
            self.passes.append(MappedPass(one_pass, counts, layout, alley, sweeps))
        alleys = [mapped.alley for mapped in stale + self.passes[unchanged:] if mapped.alley]
        return {row for alley in alleys for rows in alley.faced_rows.values() for row in rows}

    def _kit_for(self, one_pass: Pass, settings: Settings) -> Kit | None:
        """With the spacing of the outline that the pass is in; None if it is in none."""
        if self._first_layout.are_given or not self.outlines:
            return settings.kit
        points = one_pass.track.antenna[::5]
        shapes = np.array(list(self.outlines.values()), object)[:, None]
        distances_m = shapely.distance(shapes, shapely.points(points.real, points.imag))
        nearest = int(distances_m.mean(axis=1).argmin())
        spacing_m = settings.spacing_m(settings.block(list(self.outlines)[nearest]))
        is_inside = distances_m.min() < spacing_m
        return settings.kit.model_copy(update={"row_spacing_m": spacing_m}) if is_inside else None

    def _update_rows(self, changed: set[int], settings: Settings, plane: LocalPlane) -> None:
        sweeps_by_row = defaultdict(list)
        for mapped in self.passes:
            for sweep in mapped.sweeps:
                sweeps_by_row[sweep.row].append(sweep)
        for index in changed:
            self.rows.pop(index, None)
            if sweeps := sweeps_by_row[index]:
                row = self.layout.rows[index]
                division = divide_row(row, sweeps, settings.kit.window_length_m)
                profile = Profile.of(row, division.edges_m, sweeps)
                windows = (
                    measure_windows(profile, division, settings, plane, self.weigher)
                    if profile
                    else []
                )
                self.rows[index] = MappedRow(row, sweeps, division, windows)

    def _frames_of(self, one_pass: Pass) -> list[Records]:
        first_ns, last_ns = one_pass.track.stamp_ns[[0, -1]].tolist()
        return [self.frames[side].between(first_ns, last_ns) for side in SIDES]
