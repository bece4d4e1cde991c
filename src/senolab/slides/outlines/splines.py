"""The closed curve that ASAP draws through a spline's points: centripetal Catmull-Rom."""

import numpy as np

_MOST_STEPS = 16
_SHORTEST_STEP_PX = 4


def asap_spline(points: np.ndarray) -> np.ndarray:
    points = points[(points != np.roll(points, -1, axis=0)).any(axis=1)]
    if len(points) < 3:
        return points
    before, start, end, after = (np.roll(points, shift, axis=0) for shift in (1, 0, -1, -2))
    # At the last point ASAP does not look round the corner, but carries each side straight on.
    after[-2] = 2 * end[-2] - start[-2]
    before[-1] = 2 * start[-1] - end[-1]
    leaving, arriving = _handle(before, start, end), _handle(after, end, start)
    curve = []
    for controls in np.stack([start, leaving, arriving, end], axis=1):
        chord_px = np.linalg.norm(controls[3] - controls[0])
        steps = int(np.clip(chord_px / _SHORTEST_STEP_PX, 1, _MOST_STEPS))
        t = np.arange(steps) / steps
        weights = np.stack([(1 - t) ** 3, 3 * t * (1 - t) ** 2, 3 * t**2 * (1 - t), t**3], axis=1)
        curve.append(weights @ controls)
    return np.concatenate(curve)


def _handle(behind: np.ndarray, point: np.ndarray, ahead: np.ndarray) -> np.ndarray:
    """The Bézier control point that leads from `point` towards `ahead`."""
    back = np.sqrt(np.linalg.norm(point - behind, axis=1, keepdims=True))
    forth = np.sqrt(np.linalg.norm(ahead - point, axis=1, keepdims=True))
    direction = back**2 * (ahead - point) + forth**2 * (point - behind)
    return point + direction / (3 * back * (back + forth))
