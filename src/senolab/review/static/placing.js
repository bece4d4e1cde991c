// The geometry of placing a piece on its slice. Points are [x, y] in mm, with y down.

const radians = (degrees) => (degrees * Math.PI) / 180;
export const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);
export const pairs = (flat) => Array.from({ length: flat.length / 2 }, (_, i) => [flat[2 * i], flat[2 * i + 1]]);

function axes({ rotation_deg: turn, flipped }) {
  const [cos, sin, mirror] = [Math.cos(radians(turn)), Math.sin(radians(turn)), flipped ? -1 : 1];
  return [mirror * cos, mirror * sin, -sin, cos];
}

// As SVG's matrix(), from the slide's pixels.
export const matrixOf = (at, mmAPx) => [...axes(at).map((value) => value * mmAPx), at.x_mm, at.y_mm];

export function toSlice(at, mmAPx, [x, y]) {
  const [a, b, c, d, left, top] = matrixOf(at, mmAPx);
  return [a * x + c * y + left, b * x + d * y + top];
}

export function toSlide(at, mmAPx, [x, y]) {
  const [[a, b, c, d], across, down] = [axes(at), x - at.x_mm, y - at.y_mm];
  return [(a * across + b * down) / mmAPx, (c * across + d * down) / mmAPx];
}

export const shifted = (at, [across, down]) => ({ ...at, x_mm: at.x_mm + across, y_mm: at.y_mm + down });

export function turned(at, degrees, [x, y]) {
  const [corner, turn] = [[at.x_mm - x, at.y_mm - y], { x_mm: x, y_mm: y, rotation_deg: degrees }];
  const [left, top] = toSlice(turn, 1, corner);
  return { ...at, x_mm: left, y_mm: top, rotation_deg: (((at.rotation_deg + degrees) % 360) + 360) % 360 };
}

export const flipped = (at, [x]) => ({
  ...at,
  x_mm: 2 * x - at.x_mm,
  rotation_deg: (360 - at.rotation_deg) % 360,
  flipped: !at.flipped,
});

// Left, top, right and bottom.
export function boundsOf(points) {
  const wider = ([left, top, right, bottom], [x, y]) => [Math.min(left, x), Math.min(top, y), Math.max(right, x), Math.max(bottom, y)];
  return points.reduce(wider, [Infinity, Infinity, -Infinity, -Infinity]);
}

function nearestOnEdge(point, from, to) {
  const [across, down] = [to[0] - from[0], to[1] - from[1]];
  const along = ((point[0] - from[0]) * across + (point[1] - from[1]) * down) / (across ** 2 + down ** 2 || 1);
  const share = Math.min(1, Math.max(0, along));
  return [from[0] + share * across, from[1] + share * down];
}

// The smallest shift within `reach` that lays one of these points on a corner of the rings, or else on an edge.
export function snap(points, rings, reach) {
  const [left, top, right, bottom] = boundsOf(points);
  const isNear = ([from, to]) =>
    Math.max(from[0], to[0]) > left - reach &&
    Math.min(from[0], to[0]) < right + reach &&
    Math.max(from[1], to[1]) > top - reach &&
    Math.min(from[1], to[1]) < bottom + reach;
  const edges = rings.flatMap((ring) => ring.slice(1).map((to, i) => [ring[i], to])).filter(isNear);
  for (const target of [(_, from) => from, nearestOnEdge]) {
    let [least, shift] = [reach, null];
    for (const point of points) {
      for (const [from, to] of edges) {
        const there = target(point, from, to);
        if (apart(point, there) < least) [least, shift] = [apart(point, there), [there[0] - point[0], there[1] - point[1]]];
      }
    }
    if (shift) return shift;
  }
  return [0, 0];
}
