// The picture of the classes that are switched on, for the slide in view.

import { address } from "./api.js";
import { say } from "./dom.js";
import { slidePath, visit } from "./visit.js";

const switches = [...document.querySelectorAll("[data-layer]")];
const shownNames = () => switches.filter(({ checked }) => checked).map(({ dataset }) => dataset.layer);

export class Layers {
  #wanted = "";
  #picture = null;

  constructor(repaint) {
    this.repaint = repaint;
    for (const one of switches) one.onchange = () => this.load(this.slide);
  }

  clear() {
    [this.#wanted, this.#picture] = ["", null];
  }

  async load(slide) {
    this.slide = slide;
    const names = slide?.has_classes ? shownNames() : [];
    if (!names.length) return this.clear(), this.repaint();
    const wanted = address(`api/${slidePath(slide.place)}/layers.png?show=${names}&of=${visit.shown.basis}`);
    if (wanted === this.#wanted) return;
    this.#wanted = wanted;
    const reply = await fetch(wanted).catch(() => null);
    const image = reply?.ok && (await createImageBitmap(await reply.blob()));
    if (wanted !== this.#wanted) return;
    if (image) this.#picture = { image, box: JSON.parse(reply.headers.get("X-Box")), names };
    else {
      this.clear(); // a slide without colours must not pass for one without tumour
      say("The classes could not be loaded, so no tumour is coloured. Reload the page.");
    }
    this.repaint();
  }

  // On an empty canvas. A called focus takes the colour of its call.
  paint(pen, view, opacity, calls) {
    if (!this.#picture) return;
    const { image, box, names } = this.#picture;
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
    pen.globalAlpha = 1;
    for (const { call, path } of calls.filter((one) => one.call !== "accept")) {
      pen.globalCompositeOperation = names.includes(call) ? "source-atop" : "destination-out";
      pen.fillStyle = visit.shown.class_colours[call];
      pen.fill(path, "evenodd");
    }
    pen.restore();
  }
}
