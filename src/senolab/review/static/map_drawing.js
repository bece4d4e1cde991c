// One slice of the specimen as SVG, in mm: its photograph, its pieces and its beds.

import { address } from "./api.js";
import { byId } from "./dom.js";
import { boundsOf, matrixOf, pairs, toSlice } from "./placing.js";
import { slideAt, slidePath, visit } from "./visit.js";

const GRIP_PX = 7;

function shape(tag, attributes, ...children) {
  const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) made.setAttribute(name, value);
  made.append(...children);
  return made;
}

const pathText = (rings) => rings.map((ring) => `M${ring.join(" ")}Z`).join("");
export const ringsOf = ({ rings, at, mm_a_px: mmAPx }) => rings.map((ring) => pairs(ring).map((point) => toSlice(at, mmAPx, point)));

export function middleOf(piece) {
  const [left, top, right, bottom] = boundsOf(ringsOf(piece).flat());
  return [(left + right) / 2, (top + bottom) / 2];
}

// Pictures load one at a time, so that they never hold up a change.
const fetched = new Map();
let queue = Promise.resolve();
export function pictureAt(path) {
  const load = async () => {
    const reply = await fetch(address(`api/${path}`));
    if (!reply.ok) throw new Error((await reply.json()).error);
    return URL.createObjectURL(await reply.blob());
  };
  const key = `${visit.shown.basis} ${path}`;
  if (!fetched.has(key)) queue = fetched.set(key, queue.then(load)).get(key).catch(() => fetched.delete(key));
  return fetched.get(key);
}

export class MapDrawing {
  svg = byId("map-slice");
  #view = [0, 0, 1, 1];
  #pieces = [];

  get mmAPx() {
    return 1 / this.svg.getScreenCTM().a;
  }

  pointOf({ clientX, clientY }) {
    const { x, y } = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
    return [x, y];
  }

  fit(points) {
    const [left, top, right, bottom] = boundsOf(points);
    const margin = Math.max(right - left, bottom - top) / 8;
    this.#look([left - margin, top - margin, right - left + 2 * margin, bottom - top + 2 * margin]);
  }

  pan([across, down]) {
    const [left, top, ...sides] = this.#view;
    this.#look([left + across, top + down, ...sides]);
  }

  zoom(factor, about) {
    const [left, top, width, height] = this.#view;
    const [x, y] = about ?? [left + width / 2, top + height / 2];
    this.#look([x + (left - x) / factor, y + (top - y) / factor, width / factor, height / factor]);
  }

  #look(view) {
    this.#view = view;
    this.svg.setAttribute("viewBox", view.join(" "));
    this.#pieces.forEach((piece) => this.move(piece));
    const mostMm = 130 * this.mmAPx;
    const tens = 10 ** Math.floor(Math.log10(mostMm));
    const lengthMm = tens * [5, 2, 1].find((step) => step * tens <= mostMm);
    byId("map-scale").style.width = `${lengthMm / this.mmAPx}px`;
    byId("map-scale").textContent = `${lengthMm} mm`;
  }

  show({ pieces, beds }) {
    this.#pieces = pieces;
    pieces.forEach((piece, index) => this.#build(piece, index));
    const counting = pieces.toSorted((one, other) => one.counts - other.counts);
    byId("map-pieces").replaceChildren(...counting.map(({ group }) => group));
    byId("map-labels").replaceChildren(...counting.map(({ handle }) => handle));
    const drawn = beds.flatMap(({ rings, lines, gives_result: givesResult }) => [
      shape("path", { d: pathText(rings), class: givesResult ? "bed" : "bed other" }),
      ...(givesResult ? lines : []).map((line) => shape("path", { d: `M${line.join(" ")}`, class: "measure" })),
    ]);
    byId("map-beds").replaceChildren(...drawn);
  }

  #build(piece, index) {
    const [d, [x, y, width, height]] = [pathText(piece.rings), piece.box];
    const [across, down] = slideAt(piece.slide_number).size_px;
    const scan = shape("image", { width: across, height: down, preserveAspectRatio: "none", class: "scan" });
    // Without its scan, a piece still has its outline and its tumour.
    pictureAt(`${slidePath(piece.slide_number)}/thumbnail.jpg`).then((url) => scan.setAttribute("href", url), () => {});
    const state = piece.counts ? (piece.placement ? "placed" : "guessed") : "uncounted";
    piece.group = shape(
      "g",
      { "data-piece": index, class: `piece ${state}` },
      shape("clipPath", { id: `piece-${index}` }, shape("path", { d, "clip-rule": "evenodd" })),
      shape("path", { d, class: "tissue" }),
      shape("g", { "clip-path": `url(#piece-${index})` }, scan, shape("image", { href: piece.tumour, x, y, width, height })),
      shape("path", { d, class: "edge" }),
    );
    const grip = shape("circle", { r: GRIP_PX, cy: -2 * GRIP_PX, "data-grip": "" }, shape("title", {}, "Drag to turn"));
    piece.handle = shape("g", { "data-piece": index, class: state }, shape("text", { y: 18, "data-label": "" }, piece.label), grip);
    this.move(piece);
  }

  move(piece) {
    piece.group.setAttribute("transform", `matrix(${matrixOf(piece.at, piece.mm_a_px).join(" ")})`);
    const [left, top, right] = boundsOf(ringsOf(piece).flat());
    piece.handle.setAttribute("transform", `translate(${(left + right) / 2} ${top}) scale(${this.mmAPx})`);
  }

  choose(chosen) {
    if (chosen) byId("map-labels").append(chosen.handle); // on top
    for (const piece of this.#pieces) {
      for (const part of [piece.group, piece.handle]) part.classList.toggle("chosen", piece === chosen);
    }
  }

  sketch(points) {
    byId("map-sketch").setAttribute("d", points.length ? `M${points.flat().join(" ")}` : "");
  }
}
