"""AirSim's lidar beside the config's: the one to ask for, and what keeps a user's own from standing in."""

import math
from typing import Any

import numpy as np

from uavel.config.hardware import LidarConfig
from uavel.errors import InputError
from uavel.hal.airsim.binning import spacing
from uavel.hal.airsim.client import COSYS
from uavel.hal.airsim.settings import DATA_FRAMES, MAX_CHANNELS, MAX_POINTS, SENSOR_FRAME, SENSOR_TYPES, Sensor
from uavel.hal.platform import lidar_angles

_SCANS_PER_SECOND = 10
_SCAN_SECONDS = 0.102  # the first physics tick after a tenth of a second
_OVERSAMPLING = 4  # AirSim's sweep starts anywhere, so it takes several points to have one near each of our rays
_FEWEST_POINTS = 180  # in a turn
_TILT, _MOST_SPARES = 8.0, 4  # degrees that a drone may tilt after a scan, and channels added on each side for that
_COSYS_POINTS = 5000  # in an update, unless "LimitPoints" is false


def lidar_settings(lidar: LidarConfig) -> dict[str, Any]:
    """It sees more than the config's does: the drone turns and tilts after a scan, and a probe must look behind it."""
    across, between = map(math.degrees, spacing(lidar))
    elevations = np.unique(np.degrees(lidar_angles(lidar)[1]))
    spares = between * np.arange(1, min(round(_TILT / between), _MOST_SPARES) + 1)
    elevations = np.concatenate([elevations[0] - spares, elevations, elevations[-1] + spares]).round(6)
    elevations = elevations[abs(elevations) <= 90]
    most = int(MAX_POINTS / (_SCANS_PER_SECOND * _SCAN_SECONDS) / len(elevations))
    if most < 360 / across or len(elevations) > MAX_CHANNELS:
        raise InputError(
            f"lidar: its rays are too close together for AirSim, which casts at most {MAX_POINTS:,} in a full turn. "
            "Lower lidar.azimuths or lidar.channels."
        )
    per_turn = min(max(round(_OVERSAMPLING * 360 / across), _FEWEST_POINTS), most)
    return {
        "SensorType": SENSOR_TYPES["lidar"],
        "Enabled": True,
        "DataFrame": SENSOR_FRAME,
        "Range": lidar.range,
        "NumberOfChannels": len(elevations),
        "VerticalFOVUpper": float(elevations.max()),
        "VerticalFOVLower": float(elevations.min()),
        "HorizontalFOVStart": -180,
        "HorizontalFOVEnd": 180,
        "RotationsPerSecond": _SCANS_PER_SECOND,
        "PointsPerSecond": per_turn * len(elevations) * _SCANS_PER_SECOND,
        "MeasurementsPerCycle": per_turn + 1,  # its first and last coincide
        "LimitPoints": False,
    }


def point_step(sensor: Sensor, fork: str) -> float:
    """Degrees between the points of one channel."""
    if fork == COSYS:
        return abs(sensor.HorizontalFOVEnd - sensor.HorizontalFOVStart) / max(sensor.MeasurementsPerCycle - 1, 1)
    return 360 * sensor.RotationsPerSecond * _SCAN_SECONDS / max(sensor.points_in_a_channel(_SCAN_SECONDS), 1)


def lidar_fault(sensor: Sensor, lidar: LidarConfig, fork: str) -> str | None:
    azimuths, elevations = map(np.degrees, lidar_angles(lidar))
    across, between = map(math.degrees, spacing(lidar))
    is_cosys, is_slow = fork == COSYS, f"under {_SCANS_PER_SECOND} times a second"
    checks = (
        (not sensor.Enabled, 'is not "Enabled"'),
        (not is_cosys and sensor.DataFrame not in DATA_FRAMES, f'has a "DataFrame" other than {SENSOR_FRAME}'),
        (is_cosys and sensor.External, 'is "External"'),
        (sensor.Range < lidar.range, f"reaches {sensor.Range:g} m, not {lidar.range:g}"),
        (abs(sensor.Pitch) + abs(sensor.Roll) > 1, "is tilted"),
        (np.linalg.norm(sensor.offset) > 0.5, "is over 0.5 m from the drone's centre"),
        (
            np.abs(elevations[:, None] - sensor.elevations).min(axis=1).max() > between / 2,
            f"has no channel near each of {', '.join(f'{angle:.3g}' for angle in elevations[:9])} degrees",
        ),
        (
            is_cosys and not sensor.HorizontalFOVStart <= 0 < sensor.HorizontalFOVEnd,
            "must start its sweep at 0 degrees or less, and end it above 0",
        ),
        (not sensor.sweeps(-azimuths - sensor.Yaw, slack=0.5).all(), f"does not sweep all {lidar.fov_deg:g} degrees"),
        (sensor.RotationsPerSecond < _SCANS_PER_SECOND, f"turns {is_slow}"),
        (is_cosys and sensor.UpdateFrequency < _SCANS_PER_SECOND, f"updates {is_slow}"),
        (
            is_cosys and sensor.LimitPoints and sensor.MeasurementsPerCycle * sensor.NumberOfChannels > _COSYS_POINTS,
            'needs "LimitPoints": false to finish a turn in time',
        ),
        (point_step(sensor, fork) > 1.01 * across, "has too few points"),
    )
    return next((fault for is_so, fault in checks if is_so), None)
