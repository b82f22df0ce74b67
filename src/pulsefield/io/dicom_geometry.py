"""Where DICOM frames lie: their order, spacing and NIfTI affine."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..errors import InputError
from .samples import positive

_LPS_TO_RAS = np.diag([-1.0, -1.0, 1.0, 1.0])
_SAME_PLACE_MM = 1e-3
_GAP_TOLERANCE = 0.25  # positions are often rounded; a missing slice doubles a gap


def frame_count(header: Any) -> int:
    return int(header.get("NumberOfFrames") or 1)


def field(header: Any, index: int, group: str, name: str) -> Any:
    """Look an attribute up for one frame: in its own functional group, the shared one, then the header."""
    for sequence, at in (("PerFrameFunctionalGroupsSequence", index), ("SharedFunctionalGroupsSequence", 0)):
        groups = header.get(sequence)
        if groups and (items := groups[at].get(group)) and name in items[0]:
            return items[0].get(name)
    return header.get(name)


def is_located(header: Any) -> bool:
    return bool(_position(header, 0) and _orientation(header, 0))


def layout(frames: list[tuple[Any, int]]) -> tuple[np.ndarray, str, dict[str, Any]]:
    """Return the order of (header, frame index) pairs, the axis they lie along, and `Image` geometry."""
    header, order = frames[0][0], np.arange(len(frames))
    measures = field(header, 0, "PixelMeasuresSequence", "PixelSpacing") or header.get("ImagerPixelSpacing")
    in_plane = positive(*measures) if np.shape(measures) == (2,) else None
    gaps = (
        field(header, 0, "PixelMeasuresSequence", name) for name in ("SpacingBetweenSlices", "SliceThickness")
    )
    depth = next((abs(float(gap)) for gap in gaps if gap), None)
    one_file = frames[-1][0] is header
    timed = one_file and any(name in header for name in ("FrameTime", "FrameTimeVector", "CineRate"))
    leading = "" if len(frames) == 1 else "T" if timed else "Z"
    affine = None
    if is_located(header):
        directions = np.array([_orientation(*frame) for frame in frames], float)
        if np.ptp(directions, axis=0).max() > 1e-2:
            raise InputError("its slices lie in different planes; move the localizers to another folder")
        across, down = directions[0].reshape(2, 3)
        normal = np.cross(across, down)
        positions = np.array([_position(*frame) for frame in frames], float)
        if one_file and len(frames) > 1 and "PerFrameFunctionalGroupsSequence" not in header:
            positions += np.outer(header.get("GridFrameOffsetVector") or order * (depth or 1), normal)
        elif one_file and len(frames) > 1 and np.ptp(positions, axis=0).max() < _SAME_PLACE_MM:
            leading = "T"
        step = normal * (depth or 1)
        if leading == "Z":
            order = np.argsort(positions @ normal, kind="stable")
            _check_even(np.diff(positions[order] @ normal))
            step = (positions[order[-1]] - positions[order[0]]) / (len(frames) - 1)
            depth = float(step @ normal)
        row_size, column_size = in_plane or (1, 1)
        columns = np.column_stack([across * column_size, down * row_size, step, positions[order[0]]])
        affine = _LPS_TO_RAS @ np.vstack([columns, [0, 0, 0, 1]])
    spacing = in_plane and positive(*([depth] if leading == "Z" else []), *in_plane)
    interval = float(header.FrameTime) / 1000 if leading == "T" and header.get("FrameTime") else None
    return order, leading, {"spacing": spacing, "affine": affine, "interval": interval}


def _position(header: Any, index: int) -> Any:
    return field(header, index, "PlanePositionSequence", "ImagePositionPatient")


def _orientation(header: Any, index: int) -> Any:
    return field(header, index, "PlaneOrientationSequence", "ImageOrientationPatient")


def _check_even(gaps: np.ndarray) -> None:
    if gaps.min() < _SAME_PLACE_MM:
        raise InputError(
            "several slices lie at the same position (duplicates, echoes or time points); "
            "keep one volume in each folder"
        )
    if gaps.max() > gaps.min() * (1 + _GAP_TOLERANCE):
        raise InputError(
            f"slices are missing or unevenly spaced: {gaps.max():.4g} mm after slice {gaps.argmax() + 1}, "
            f"{gaps.min():.4g} mm elsewhere; copy the whole series again, or resample it"
        )
