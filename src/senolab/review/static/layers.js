// The server's picture of the classes that are switched on, after review, for the slide in view.

import { address, onlyLatest } from "./api.js";
import { say } from "./dom.js";
import { boxOf } from "./heat.js";
import { slidePath, visit } from "./visit.js";

const switches = [...document.querySelectorAll("[data-layer]")];
const shownNames = () => switches.filter(({ checked }) => checked).map(({ dataset }) => dataset.layer);

// The box around the strokes that only one of two lists has, or null.
function changedBox(before, after) {
  const only = (some, others) => some.filter(([id]) => !others.has(id));
  const boxes = [...only(before, new Map(after)), ...only(after, new Map(before))].map(([, box]) => box);
  if (!boxes.length) return null;
  const [left, top, width, height] = boxOf(boxes);
  return [left, top, left + width, top + height];
}

const holds = (outer, inner) => outer[0] <= inner[0] && outer[1] <= inner[1] && outer[2] >= inner[2] && outer[3] >= inner[3];

export class Layers {
  #picture = null; // { canvas, box, source, strokes }
  #nextRequest = onlyLatest();

  constructor(repaint) {
    this.repaint = repaint;
    for (const one of switches) one.onchange = () => this.load(this.slide);
  }

  clear() {
    this.#nextRequest();
    this.#picture = null;
  }

  // After a correction, only the part of the picture under it is asked for again.
  async load(slide) {
    this.slide = slide;
    const names = slide?.has_classes ? shownNames() : [];
    if (!names.length) return this.clear(), this.repaint();
    const source = address(`api/${slidePath(slide.slide_number)}/layers.png?show=${names}&of=${visit.shown.basis}`);
    const known = this.#picture?.source === source ? this.#picture : null;
    const changed = known && changedBox(known.strokes, slide.strokes);
    const signal = this.#nextRequest();
    if (known && !changed) return;
    const isPatch = known && holds(known.box, changed);
    try {
      const reply = await fetch(isPatch ? `${source}&box=${changed.map(Math.floor)}` : source, { signal });
      const [image, box] = [await createImageBitmap(await reply.blob()), JSON.parse(reply.headers.get("X-Box"))];
      signal.throwIfAborted();
      const canvas = isPatch ? known.canvas : new OffscreenCanvas(image.width, image.height);
      this.#picture = { canvas, box: isPatch ? known.box : box, source, strokes: slide.strokes };
      const cell = (box[2] - box[0]) / image.width;
      const corner = [0, 1].map((axis) => Math.round((box[axis] - this.#picture.box[axis]) / cell));
      canvas.getContext("2d").clearRect(...corner, image.width, image.height);
      canvas.getContext("2d").drawImage(image, ...corner);
    } catch {
      if (signal.aborted) return;
      this.clear(); // a slide without colours must not pass for one without tumour
      say("The classes could not be loaded, so no tumour is coloured. Reload the page.");
    }
    this.repaint();
  }

  paint(pen, view, opacity) {
    if (!this.#picture) return;
    const { canvas: image, box } = this.#picture;
    const cell = (box[2] - box[0]) / image.width;
    // Only the cells in sight: browsers misplace an image that is scaled far past the screen.
    const [left, top] = [view.left, view.top].map((at, axis) =>
      Math.max(0, Math.floor((-at / view.scale - box[axis]) / cell)),
    );
    const across = Math.min(image.width - left, Math.ceil(view.width / view.scale / cell) + 1);
    const down = Math.min(image.height - top, Math.ceil(view.height / view.scale / cell) + 1);
    if (across <= 0 || down <= 0) return;
    pen.save();
    pen.globalAlpha = opacity;
    const there = [box[0] + left * cell, box[1] + top * cell, across * cell, down * cell];
    pen.drawImage(image, left, top, across, down, ...there);
    pen.restore();
  }
}
