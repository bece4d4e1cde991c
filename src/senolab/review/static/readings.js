// Signed readings side by side: their inputs in the panel, and their drawings on the slide.

import { byId, element } from "./dom.js";
import { BED, CALLS, CORRECTED, EXCLUDED, boxOf, label, pathOf, stroke } from "./heat.js";
import { visit } from "./visit.js";

export function showReadings() {
  const { readings, seat, chosen, hold_up: holdUp } = visit.shown;
  byId("readings").hidden = !seat.is_adjudicator || !readings.length;
  if (byId("readings").hidden) return;
  const row = (label, texts, className = "") =>
    element("tr", { className }, element("th", {}, label), ...texts.map((text) => element("td", {}, text)));
  const compared = (label, texts) => row(label, texts, new Set(texts).size > 1 ? "differs" : "");
  const each = (text) => readings.map(text);
  const rows = [
    row("", each(({ reader, sign_off: id }) => (id === chosen ? `${reader} (final)` : reader)), "names"),
    compared("RCB", each(({ rcb_text: text }) => text)),
    ...readings[0].inputs.map(([label], at) => compared(label, each(({ inputs }) => inputs[at][1]))),
    row("Nodes examined", each(({ nodes_examined: count }) => `${count ?? "not given"}`)),
    ...(readings.some(({ has_form: hasForm }) => hasForm) ? readings[0].form : []).map(([label], at) =>
      compared(label, each(({ form }) => form[at][1])),
    ),
    row("Blind to the model", each(({ is_blind: isBlind }) => (isBlind ? "yes" : "no"))),
  ];
  const remarks = each(({ not_evaluable: why, comment }) => `${why} ${comment}`.trim());
  if (remarks.some(Boolean)) rows.push(row("Comment", remarks));
  if (holdUp) rows.unshift(element("caption", { className: "notice" }, holdUp));
  byId("readings").replaceChildren(...rows);
}

// Each pane copies the middle of the one viewer, so they move together and load no tile twice.
export class SideBySide {
  isOn = false;
  #panes = [];

  constructor(viewer) {
    this.viewer = viewer;
  }

  // For the slide in view. A blind reader who has finished has the model's map beside her own.
  show(isOn = this.isOn) {
    const { readings, seat, slides } = visit.shown;
    this.isOn = isOn && readings.length > 0;
    byId("compare").hidden = !readings.length;
    byId("compare").setAttribute("aria-pressed", this.isOn);
    const shown = this.isOn && visit.slide_number !== null ? readings : [];
    this.#panes = shown.map(({ reader, rcb_text: rcb, slides: own }) =>
      pane(`${reader}: ${rcb}`, own[visit.slide_number].amount, marksOf(own[visit.slide_number])),
    );
    if (shown.length && !seat.is_adjudicator) {
      this.#panes.push(pane("The model", slides.find(({ slide_number }) => slide_number === visit.slide_number).amount, null));
    }
    byId("panes").replaceChildren(...this.#panes.map(({ figure }) => figure));
    this.viewer.divide(this.#panes.length, this.#panes.flatMap(({ marks }) => marks ?? []).flatMap(({ rings }) => rings));
  }

  paint(view) {
    const [pixels, overlay] = [this.viewer.zoomer.drawer.canvas, byId("overlay")];
    for (const { canvas, marks } of this.#panes) {
      const [width, height] = [canvas.clientWidth, canvas.clientHeight];
      [canvas.width, canvas.height] = [width, height].map((px) => Math.round(px * devicePixelRatio));
      if (!view || !pixels.width) continue;
      const pen = canvas.getContext("2d");
      pen.scale(devicePixelRatio, devicePixelRatio);
      pen.translate((width - view.width) / 2, 0);
      for (const source of marks ? [pixels] : [pixels, overlay]) pen.drawImage(source, 0, 0, view.width, view.height);
      pen.transform(view.scale, 0, 0, view.scale, view.left, view.top);
      for (const { path, colour } of marks ?? []) stroke(pen, path, colour, view);
      for (const { text, box } of marks ?? []) if (text) label(pen, view, text, box);
    }
  }
}

function pane(title, amount, marks) {
  const canvas = element("canvas", {});
  const caption = element("figcaption", { className: "float" }, element("b", {}, title), element("div", {}, amount));
  return { figure: element("figure", {}, canvas, caption), canvas, marks };
}

function marksOf({ role, bed, regions, calls }) {
  const mark = (rings, colour, text) => ({ rings, path: pathOf(rings), box: boxOf(rings), colour, text });
  return [
    ...(role === "bed" ? [mark(bed, BED, "")] : []),
    ...calls.map(({ rings, call }) => mark(rings, CORRECTED, CALLS[call])),
    ...regions.map(({ rings, percent }) =>
      percent === null ? mark(rings, EXCLUDED, "excluded") : mark(rings, CORRECTED, `${percent}%`),
    ),
  ];
}
