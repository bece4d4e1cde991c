// The specimen map: placing pieces, and editing the bed across them. It covers the slide's view.

import { get, onlyLatest } from "./api.js";
import { byId, element, say } from "./dom.js";
import { MapDrawing, middleOf, pictureAt, ringsOf } from "./map_drawing.js";
import { millimetres } from "./numbers.js";
import * as outbox from "./outbox.js";
import { apart, boundsOf, flipped, shifted, snap, toSlide, turned } from "./placing.js";
import { act, unsaved, visit } from "./visit.js";

const [SLIP_PX, SNAP_PX] = [4, 8];
const PLACE_MM = 1.5; // how much a click shows of the slide
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };
const HINTS = {
  "": "Drag a piece to place it; dashed ones are guesses. Click its name to choose it, or its tissue to open it.",
  ruler: "Drag along a known length in the photograph.",
  part: "Drag around a separate tumour.",
};
const dialog = byId("map");
const drawing = new MapDrawing();
const nextRequest = onlyLatest();
const map = { slices: [], slice: null, chosen: null, tool: "", drag: null, isNudged: false, photoMm: 0, look: null };

const isLocked = () => Boolean(visit.shown.sign_off);
const idOf = (piece) => piece && `${piece.slide} ${piece.centre}`;
const guessed = () => map.slice.pieces.filter((piece) => piece.counts && !piece.placement && !piece.may_be_level);

// `look` shows a box of a slide.
export function openMap(look) {
  if (byId("open-map").hidden) return;
  Object.assign(map, { look, slice: null, chosen: null, tool: "", drag: null });
  drawing.show({ pieces: [], beds: [] });
  dialog.show();
  drawing.svg.focus();
  return load();
}

// What she is moving, or has moved but not yet saved, stays where she put it.
async function load() {
  const signal = nextRequest();
  const { slices, revision } = await get(`cases/${visit.id}/map`);
  if (signal.aborted || !dialog.open) return;
  const isBusy = map.drag || map.isNudged || unsaved().some(({ error }) => !error) || revision < visit.shown.revision;
  if (isBusy && map.slice) return;
  if (!slices.length) return dialog.close();
  for (const piece of slices.flatMap(({ pieces }) => pieces)) {
    Object.assign(piece, { at: piece.placement ?? piece.guess, counts: !piece.is_set_aside && !piece.is_other_level });
  }
  map.slices = slices;
  const withResult = slices.find(({ beds }) => beds.some((bed) => bed.gives_result));
  showSlice(slices.find(({ name }) => name === map.slice?.name) ?? withResult ?? slices[0]);
}

function showSlice(slice) {
  const isNew = slice.name !== map.slice?.name;
  map.slice = slice;
  const options = map.slices.map(({ name }) => element("option", { value: name, selected: name === slice.name }, name ? `Slice ${name}` : "Unnamed slice"));
  byId("map-slices").replaceChildren(...options);
  drawing.show(slice);
  if (isNew) fit();
  choose(slice.pieces.find((piece) => idOf(piece) === idOf(map.chosen)) ?? null);
  showPhoto(slice, isNew);
}

const allPoints = () => map.slice.pieces.flatMap((piece) => ringsOf(piece).flat());
const fit = () => drawing.fit([...allPoints(), ...(map.slice.photo?.width_mm ? [[0, 0], [map.slice.photo.width_mm, 0]] : [])]);

async function showPhoto(slice, isNew) {
  const [image, { photo }] = [byId("map-photo"), slice];
  if (isNew) {
    image.removeAttribute("href");
    map.photoMm = Math.max(10, boundsOf(allPoints())[2]);
  }
  if (!photo) return;
  map.photoMm = photo.width_mm ?? map.photoMm;
  image.setAttribute("width", map.photoMm);
  if (!isNew) return;
  const url = await pictureAt(`cases/${visit.id}/slides/${photo.of}/photo.jpg`);
  if (map.slice?.name === slice.name) image.setAttribute("href", url);
}

function choose(piece) {
  map.chosen = piece;
  drawing.choose(piece);
  showControls();
}

function showControls() {
  const { slice, chosen, tool } = map;
  const names = slice.pieces.map((piece, index) => element("option", { value: index, selected: piece === chosen }, piece.name));
  byId("map-chosen").replaceChildren(element("option", { value: "" }, "No piece chosen"), ...names);
  for (const control of byId("map-piece").querySelectorAll("button[id], input")) control.disabled = !chosen || isLocked();
  byId("map-aside").textContent = chosen && !chosen.counts ? "Count this one" : "Set aside";
  byId("map-to-slice").value = chosen ? slice.name : "";
  byId("map-confirm").disabled = isLocked() || !guessed().length;
  for (const button of dialog.querySelectorAll("[data-map-tool]")) {
    button.setAttribute("aria-pressed", button.dataset.mapTool === tool);
    button.disabled = isLocked() || !(button.dataset.mapTool === "ruler" ? slice.photo : slice.beds.length);
  }
  const beds = slice.beds.map(({ text, gives_result: givesResult }) => `${givesResult ? "Bed" : "A smaller bed"}: ${text}.`);
  const unscaled = slice.photo && !slice.photo.width_mm ? "The photograph has no scale yet." : "";
  byId("map-text").textContent = [...beds, unscaled].join(" ").trim();
  byId("map-hint").textContent = HINTS[tool] ?? "Drag around the area.";
}

function save(label, pieces, more = {}) {
  const moveOf = (piece) => ({ slide: piece.slide, at: piece.centre.map(Math.round), slice: map.slice.name, to: piece.at, set_aside: piece.is_set_aside, ...more });
  act(label, { kind: "place", pieces: pieces.map(moveOf) });
}

function put(piece, at) {
  piece.at = at;
  drawing.move(piece);
}

// A held key is one change, which is saved when it is let go.
function nudge(moved) {
  if (!map.chosen || isLocked()) return;
  put(map.chosen, moved(map.chosen.at, middleOf(map.chosen)));
  map.isNudged = true;
}

function saveNudge() {
  if (map.isNudged) save(`Place ${map.chosen.name}`, [map.chosen]);
  map.isNudged = false;
}

function countOrSetAside() {
  const { chosen } = map;
  if (chosen.is_other_level) return act(`Count ${chosen.name}`, { kind: "level", slide: chosen.slide_number });
  save(`${chosen.counts ? "Set aside" : "Count"} ${chosen.name}`, [chosen], { to: chosen.placement, set_aside: chosen.counts });
}

function openPlace(piece, point) {
  const [[x, y], side] = [toSlide(piece.at, piece.mm_a_px, point), PLACE_MM / piece.mm_a_px];
  dialog.close();
  map.look(piece.slide_number, [x - side / 2, y - side / 2, side, side]);
}

function setTool(tool) {
  map.tool = map.tool === tool ? "" : tool;
  drawing.sketch([]);
  byId("map-ruler").hidden = true;
  showControls();
}

function finishDrawing(points) {
  if (map.tool === "ruler") {
    Object.assign(byId("map-ruler"), { hidden: false, measuredMm: apart(points[0], points.at(-1)) });
    return byId("map-known").select();
  }
  act("Edit the bed on the map", { kind: "slice-bed", slice: map.slice.name, mode: map.tool, points });
  setTool("");
}

function dragPiece({ piece, start, from, isGrip, middle, others }, point, { altKey }) {
  if (isGrip) {
    const angle = ([x, y]) => (Math.atan2(y - middle[1], x - middle[0]) * 180) / Math.PI;
    return put(piece, turned(from, Math.round(angle(point) - angle(start)), middle));
  }
  const at = shifted(from, [point[0] - start[0], point[1] - start[1]]);
  put(piece, altKey ? at : shifted(at, snap(ringsOf({ ...piece, at }).flat(), others, SNAP_PX * drawing.mmAPx)));
}

drawing.svg.onpointerdown = (event) => {
  if (!map.slice || event.button) return;
  saveNudge();
  const piece = map.tool ? null : map.slice.pieces[event.target.closest("[data-piece]")?.dataset.piece];
  const [start, { dataset }] = [drawing.pointOf(event), event.target];
  map.drag = { piece, start, points: [start], isGrip: "grip" in dataset, isLabel: "label" in dataset, hasMoved: false };
  drawing.svg.setPointerCapture(event.pointerId);
  if (!piece) return;
  const others = map.slice.pieces.filter((other) => other !== piece && other.counts).flatMap(ringsOf);
  Object.assign(map.drag, { from: piece.at, middle: middleOf(piece), others });
  choose(piece);
};

drawing.svg.onpointermove = (event) => {
  const [{ drag }, point] = [map, drawing.pointOf(event)];
  if (!drag || !(drag.hasMoved ||= apart(point, drag.start) > SLIP_PX * drawing.mmAPx)) return;
  if (map.tool) drawing.sketch((drag.points = map.tool === "ruler" ? [drag.start, point] : [...drag.points, point]));
  else if (drag.piece && !isLocked()) dragPiece(drag, point, event);
  else drawing.pan([drag.start[0] - point[0], drag.start[1] - point[1]]);
};

drawing.svg.onpointerup = drawing.svg.onpointercancel = () => {
  const { piece, start, points, from, hasMoved, isGrip, isLabel } = map.drag ?? {};
  map.drag = null;
  if (map.tool && hasMoved) finishDrawing(points);
  else if (piece && piece.at !== from) save(`Place ${piece.name}`, [piece]);
  else if (piece && !hasMoved && !isGrip && !isLabel) openPlace(piece, start);
  else if (start) load(); // a reply may have come during the drag
};

drawing.svg.onwheel = (event) => {
  event.preventDefault();
  drawing.zoom(event.deltaY < 0 ? 1.25 : 0.8, drawing.pointOf(event));
};

function keyAction({ key, shiftKey, ctrlKey, metaKey }) {
  const letter = key.length === 1 ? key.toLowerCase() : key;
  if (ctrlKey || metaKey) return letter === "z" && (() => byId(shiftKey ? "redo" : "undo").click());
  if (key in ARROWS) return () => nudge((at) => shifted(at, ARROWS[key].map((sign) => sign * (shiftKey ? 1 : 0.1))));
  const turn = (degrees) => () => nudge((at, middle) => turned(at, degrees, middle));
  const step = (direction) => () => {
    const { pieces } = map.slice;
    saveNudge();
    choose(pieces.at((Math.max(pieces.indexOf(map.chosen), -direction, -1) + direction) % pieces.length));
  };
  return {
    ",": turn(-1),
    ".": turn(1),
    t: turn(shiftKey ? -90 : 90),
    f: () => nudge(flipped),
    y: () => byId("map-confirm").click(),
    b: fit,
    "[": step(-1),
    "]": step(1),
    "+": () => drawing.zoom(1.5),
    "=": () => drawing.zoom(1.5),
    "-": () => drawing.zoom(1 / 1.5),
    Escape: () => (map.tool ? setTool("") : dialog.close()),
  }[letter];
}

addEventListener("keydown", (event) => {
  const isForMap = dialog.open && map.slice && !document.querySelector("dialog:modal");
  const run = isForMap && !event.target.matches("input, select, textarea") && keyAction(event);
  if (!run) return;
  event.preventDefault();
  run();
});
addEventListener("keyup", saveNudge);
addEventListener("blur", saveNudge);

for (const button of dialog.querySelectorAll("[data-map-tool]")) button.onclick = () => setTool(button.dataset.mapTool);
byId("map-turn").onclick = () => (nudge((at, middle) => turned(at, 90, middle)), saveNudge());
byId("map-flip").onclick = () => (nudge(flipped), saveNudge());
byId("map-aside").onclick = countOrSetAside;
byId("map-confirm").onclick = () => save("Place the pieces as shown", guessed());
byId("map-slices").onchange = ({ target }) => (showSlice(map.slices[target.selectedIndex]), drawing.svg.focus());
byId("map-chosen").onchange = ({ target }) => (choose(map.slice.pieces[target.value] ?? null), drawing.svg.focus());
byId("map-to-slice").onchange = ({ target }) => save(`Move ${map.chosen.name} to a slice`, [map.chosen], { slice: target.value, to: null });
byId("map-ruler").onsubmit = (event) => {
  event.preventDefault();
  try {
    const widthMm = (map.photoMm * millimetres(byId("map-known").value)) / event.target.measuredMm;
    if (!widthMm) throw new Error("Give the true length of the line, such as 10 or 1 cm.");
    act("Set the photograph's scale", { kind: "photo", slice: map.slice.name, width_mm: widthMm });
    setTool("");
  } catch (error) {
    say(error.message);
  }
};
// Also after a refusal, which puts the piece back.
let shownFor = "";
for (const name of ["case", "actions"]) {
  outbox.events.addEventListener(name, () => {
    const now = `${visit.shown?.basis} ${visit.shown?.revision} ${unsaved().length}`;
    if (!dialog.open || now === shownFor || unsaved().some(({ error }) => !error)) return;
    shownFor = now;
    load();
  });
}
