// Choosing what to correct: a field by a click or a tour, or a region by drawing it.

import { byId, say } from "./dom.js";
import { pathOf } from "./heat.js";

const TOURS = { densest: "Densest", uncertain: "Least certain", flagged: "Flagged" };
const DRAWING_HINT = "Drag around a region. Or click its corners, then press Enter. Esc cancels.";

export class Selection {
  // What a change needs to know of the choice: { field } or { points }.
  chosen = null;
  #points = null;
  #isFreehand = false;
  #tours = {};
  #pointer = null;

  constructor(viewer) {
    this.viewer = viewer;
    const on = (name, handle) =>
      viewer.zoomer.addHandler(name, (event) => {
        if (viewer.heat) handle(event, viewer.slidePoint(event.position));
      });
    on("canvas-press", (_, point) => {
      this.#isFreehand = false;
      this.#extend(point);
    });
    on("canvas-drag", (event, point) => {
      event.preventDefaultAction = this.isDrawing;
      if (this.#extend(point, 6)) this.#isFreehand = true;
    });
    on("canvas-release", () => this.#isFreehand && this.finishDrawing());
    on("canvas-double-click", () => this.finishDrawing());
    on("canvas-click", (event, point) => {
      if (event.quick && !this.isDrawing && !this.#isFreehand) this.#click(point);
    });
    byId("pixels").addEventListener("pointermove", (event) => this.#hover(event));
    byId("pixels").addEventListener("pointerleave", () => this.#hover(null));
    viewer.onPaint = () => this.#readOut();
  }

  get isDrawing() {
    return this.#points !== null;
  }

  clear() {
    this.chosen = null;
    this.#setDrawing(false);
    byId("selection").hidden = true;
    this.#highlight(null);
  }

  forgetTours() {
    this.#tours = {};
  }

  toggleDrawing() {
    const wasDrawing = this.isDrawing;
    this.clear();
    this.#setDrawing(!wasDrawing && Boolean(this.viewer.heat));
  }

  finishDrawing() {
    if (!this.isDrawing || this.#points.length < 3) return;
    const points = this.#points;
    this.#setDrawing(false);
    this.#offer({ points }, pathOf([points.flat()]), "Drawn region", "");
    setTimeout(() => byId("percent").focus()); // after the viewer has taken the focus for itself
  }

  // A tour keeps the order that it began with, though corrections take fields out of the list.
  step(name, direction) {
    const { heat } = this.viewer;
    if (!heat) return;
    const tour = (this.#tours[name] ??= { places: heat.slide.tours[name], at: -1 });
    const count = tour.places.length;
    if (!count) return say(`This slide has no ${TOURS[name].toLowerCase()} fields to show.`, true);
    tour.at = direction < 0 && tour.at <= 0 ? count - 1 : (tour.at + direction) % count;
    this.#chooseField(tour.places[tour.at], `${TOURS[name]}: ${tour.at + 1} of ${count}`);
    this.viewer.show(heat.fieldBox(tour.places[tour.at]), 1.6);
  }

  #click(point) {
    const place = this.viewer.heat.fieldAt(...point);
    if (place < 0) this.clear();
    else this.#chooseField(place, "Field");
  }

  #chooseField(place, title) {
    const { heat } = this.viewer;
    const path = new Path2D();
    path.rect(...heat.fieldBox(place));
    this.clear();
    const field = [heat.fields.column[place], heat.fields.row[place]];
    this.#offer({ field }, path, title, heat.describeField(place));
  }

  #offer(chosen, path, title, text) {
    this.chosen = chosen;
    byId("selection-title").textContent = title;
    byId("selection-text").textContent = text;
    byId("percent").value = "";
    byId("bed-actions").hidden = !chosen.points;
    byId("selection").hidden = false;
    this.#highlight(path);
  }

  #extend([x, y], leastStepPx = 3) {
    if (!this.isDrawing) return false;
    const [lastX, lastY] = this.#points.at(-1) ?? [Infinity, Infinity];
    if (Math.hypot(x - lastX, y - lastY) * this.viewer.view.scale < leastStepPx) return false;
    this.#points.push([x, y].map((value) => Math.round(10 * value) / 10));
    this.#highlight(pathOf([this.#points.flat()], false));
    return true;
  }

  #hover(event) {
    const { left, top } = byId("pixels").getBoundingClientRect();
    this.#pointer = event && { x: event.clientX - left, y: event.clientY - top };
    const point = this.#readOut();
    if (point && this.#points?.length) {
      this.#highlight(pathOf([[...this.#points.flat(), ...point]], false));
    }
  }

  // Shows what lies under the pointer, and returns its point on the slide.
  #readOut() {
    const { heat } = this.viewer;
    const point = heat && this.#pointer && this.viewer.slidePoint(this.#pointer);
    const [x, y] = point?.map(Math.round) ?? [];
    byId("readout").textContent = point ? `x ${x}, y ${y} · ${heat.describePoint(...point)}` : "";
    return point;
  }

  #setDrawing(isOn) {
    this.#points = isOn ? [] : null;
    byId("draw").setAttribute("aria-pressed", isOn);
    byId("view").classList.toggle("drawing", isOn);
    Object.assign(byId("hint"), { hidden: !isOn, textContent: DRAWING_HINT });
  }

  #highlight(path) {
    Object.assign(this.viewer, { highlight: path, isHighlightBare: Boolean(this.chosen) });
    this.viewer.paint();
  }
}
