// What a drag does while a tool is on: draw a region, measure, or move a corner of the bed.
// Each tool takes points in slide pixels, and `scale` is screen pixels for each of those.

import { pathOf, stroke } from "./heat.js";
import { lengthText } from "./numbers.js";
import { SELECTED } from "./viewer.js";

const SLIP_PX = 25; // a click may move this far and still be a click
const GRIP_PX = 12;
const apart = (one, other) => Math.hypot(one[0] - other[0], one[1] - other[1]);

export class Drawing {
  hint = "Drag around a region. Or click its corners, then press Enter. Ctrl+Z takes a corner back; Esc cancels.";
  #isFreehand = false;

  constructor(onDone, points = []) {
    Object.assign(this, { onDone, points });
  }

  press(point, scale) {
    this.#isFreehand = false;
    this.startedAt = this.points.length;
    this.#extend(point, 3 / scale);
  }

  drag(point, scale) {
    this.#isFreehand ||= apart(point, this.points.at(-1) ?? point) * scale > SLIP_PX;
    if (this.#isFreehand) this.#extend(point, 6 / scale);
    return true;
  }

  // Only a shape that is one stroke closes by itself.
  release() {
    if (this.#isFreehand && this.startedAt === 0) this.finish();
  }

  finish() {
    if (this.points.length >= 3) this.onDone(this.points);
  }

  paint(pen, view, pointer) {
    const points = [...this.points, ...(pointer ? [pointer] : [])];
    if (this.points.length) stroke(pen, pathOf([points.flat()], false), SELECTED, view);
  }

  #extend(point, leastStep) {
    if (apart(point, this.points.at(-1) ?? [Infinity, 0]) >= leastStep) this.points.push(point);
  }
}

export class Ruler {
  hint = "Drag from one end to the other, or click both ends. Esc cancels.";
  #ends = [];
  #isOpen = false;

  constructor(mpp, onDone) {
    Object.assign(this, { mpp, onDone });
  }

  press(point) {
    this.#ends = [this.#isOpen ? this.#ends[0] : point, point];
  }

  drag(point) {
    this.#ends[1] = point;
    return true;
  }

  release(scale) {
    if (!this.#ends.length) return;
    this.#isOpen = apart(...this.#ends) * scale < GRIP_PX;
    if (!this.#isOpen) this.onDone(Number(((apart(...this.#ends) * this.mpp) / 1000).toPrecision(3)));
  }

  paint(pen, view, pointer) {
    if (!this.#ends.length) return;
    const ends = this.#isOpen && pointer ? [this.#ends[0], pointer] : this.#ends;
    stroke(pen, pathOf([ends.flat()], false), SELECTED, view);
    pen.save();
    pen.translate(...ends[1]);
    pen.scale(1 / view.scale, 1 / view.scale);
    Object.assign(pen, { font: "bold 14px system-ui", strokeStyle: "white", lineWidth: 4, fillStyle: "black" });
    const text = lengthText((apart(...ends) * this.mpp) / 1000);
    pen.strokeText(text, 10, -8);
    pen.fillText(text, 10, -8);
    pen.restore();
  }
}

// It keeps its own copy of the bed, so a second drag builds on the first before that is saved.
// The server applies only what a drag changed, so other unsaved edits are kept.
export class Corners {
  hint = "Drag a corner of the bed. Esc ends.";
  #held = null;

  constructor(slide, onMoved) {
    this.onMoved = onMoved;
    this.follow(slide);
  }

  // Each corner has the `tail` of small steps that lead from it to the next.
  follow({ bed, corners }) {
    if (this.#held) return;
    this.rings = corners.map((numbers, index) => {
      const points = Array.from({ length: bed[index].length / 2 - 1 }, (_, i) => bed[index].slice(2 * i, 2 * i + 2));
      return numbers.map((at, i) => ({ point: points[at], tail: points.slice(at + 1, numbers[i + 1]) }));
    });
  }

  get #outline() {
    return this.rings.map((ring) => ring.flatMap(({ point, tail }) => [point, ...tail]));
  }

  press(point, scale) {
    this.was = this.#outline;
    const all = this.rings.flatMap((ring) => ring.map((corner, i) => ({ corner, before: ring.at(i - 1) })));
    const [nearest] = all.sort((a, b) => apart(a.corner.point, point) - apart(b.corner.point, point));
    this.#held = nearest && apart(nearest.corner.point, point) * scale <= GRIP_PX ? nearest : null;
  }

  drag(point) {
    if (!this.#held) return false;
    Object.assign(this.#held.corner, { point, tail: [] });
    Object.assign(this.#held, { hasMoved: true }).before.tail = [];
    return true;
  }

  release() {
    const hasMoved = this.#held?.hasMoved;
    this.#held = null;
    if (hasMoved) this.onMoved(this.was, this.#outline);
  }

  paint(pen, view) {
    const path = pathOf(this.#outline.map((ring) => ring.flat()));
    const side = 9 / view.scale;
    for (const { point } of this.rings.flat()) path.rect(point[0] - side / 2, point[1] - side / 2, side, side);
    stroke(pen, path, SELECTED, view);
  }
}
