// The foci and node deposits of the whole case, the most doubtful first, and the calls on them.

import { get } from "./api.js";
import { byId, element, say } from "./dom.js";
import { CALLS, boxOf, pathOf } from "./heat.js";
import { lengthText } from "./numbers.js";
import { loadPictures, picture } from "./pictures.js";
import { act, slideAt, slidePath, unsaved, visit } from "./visit.js";

const SMALLEST_VIEW_UM = 350;
const isAt = (one, other) => one[0] === other[0] && one[1] === other[1];

export class Gallery {
  foci = null; // until they have come
  current = null;
  #loadedFor = "";
  #bySlide = new Map(); // each slide's { key, foci }

  // `look(slide_number, box, path)` brings a part of a slide into view. Without arguments, the whole bed.
  constructor(look, onLoad) {
    Object.assign(this, { look, onLoad });
  }

  // A call changes no focus's outline. Any other stroke may.
  #keyOf({ role, foci_key: strokes }) {
    return JSON.stringify([visit.id, visit.shown.basis, visit.shown.is_model_hidden, role, strokes]);
  }

  reset() {
    this.drop();
    [this.foci, this.#loadedFor] = [null, ""];
    this.#bySlide.clear();
    byId("foci").replaceChildren();
    byId("foci-count").textContent = "Finding foci…";
  }

  // They are shown only when all have come, so that the order never shifts under her keys.
  async load() {
    if (!visit.shown) return;
    const key = visit.shown.slides.map((slide) => this.#keyOf(slide)).join();
    if (key === this.#loadedFor) return;
    this.#loadedFor = key;
    const foci = [];
    for (const slide of visit.shown.slides) {
      const [{ slide_number }, own] = [slide, this.#keyOf(slide)];
      try {
        if (this.#bySlide.get(slide_number)?.key !== own) this.#bySlide.set(slide_number, { key: own, ...(await get(`${slidePath(slide_number)}/foci`)) });
        foci.push(...this.#bySlide.get(slide_number).foci);
      } catch (error) {
        this.#loadedFor = ""; // so that they are asked for again
        say(error.message);
      }
      if (key !== this.#loadedFor) return;
    }
    const was = this.current;
    this.foci = foci.sort((one, other) => other.doubt - one.doubt);
    this.current = was && this.#now(was);
    byId("foci").replaceChildren(...foci.map((focus) => (focus.card ??= this.#card(focus))));
    loadPictures(byId("foci"));
    this.onLoad();
  }

  // The same focus after the list has been loaded again.
  #now(focus) {
    return this.foci.find(({ slide_number, at }) => slide_number === focus.slide_number && isAt(at, focus.at)) ?? null;
  }

  callOn({ slide_number, at }) {
    const asked = unsaved().findLast(({ body, error }) => !error && body?.at && body.slide === slide_number && isAt(body.at, at));
    return asked?.body.call ?? slideAt(slide_number)?.calls.find((call) => isAt(call.at, at))?.call;
  }

  get calledCount() {
    return this.foci.filter((focus) => this.callOn(focus)).length;
  }

  show() {
    byId("focus").hidden = !this.current;
    if (!this.foci) return;
    const total = this.foci.length;
    byId("foci-count").textContent = total ? `${this.calledCount} of ${total} called` : "None found";
    for (const focus of this.foci) {
      const call = this.callOn(focus);
      focus.card.dataset.call = call ?? "";
      focus.card.setAttribute("aria-current", focus === this.current);
      focus.card.querySelector("b").textContent = call ? `✓ ${CALLS[call]}` : `${focus.kind}?`;
    }
    if (!this.current) return;
    const { kind, counts, is_hers: isHers, diameter_mm: mm } = this.current;
    const call = this.callOn(this.current);
    const size = mm ? `: ${lengthText(mm)} across` : "";
    byId("focus-title").textContent = `Focus ${this.foci.indexOf(this.current) + 1} of ${total}${size}`;
    const verdict = counts ? `The model counts it: ${kind}.` : `The model is not convinced: ${kind}?`;
    const models = isHers ? "It includes a region that you set." : verdict;
    byId("focus-text").textContent = call ? `Your call: ${CALLS[call]}. ${models}` : models;
    byId("accept-text").textContent = `Accept as ${kind}`;
    byId("call-in-situ").hidden = byId("call-invasive").hidden = kind === "deposit";
  }

  drop() {
    this.current = null;
    this.show();
  }

  choose(focus) {
    const [left, top, width, height] = boxOf(focus.rings);
    const side = Math.max(width, height, SMALLEST_VIEW_UM / slideAt(focus.slide_number).mpp);
    const box = [left + (width - side) / 2, top + (height - side) / 2, side, side];
    this.look(focus.slide_number, box, pathOf(focus.rings));
    this.current = focus;
    focus.card.scrollIntoView({ inline: "center", block: "nearest" });
    this.show();
  }

  returnTo(focus) {
    const known = this.foci && this.#now(focus);
    if (known) this.choose(known);
  }

  step(direction) {
    const { foci, current } = this;
    if (visit.shown.is_model_hidden) return say("The model's foci are hidden while you read blind.", true);
    if (!foci?.length) return say(foci ? "This case has no foci." : "The foci are still being found.", true);
    const open = foci.find((focus) => !this.callOn(focus)) ?? foci[0];
    this.choose(current ? foci.at((foci.indexOf(current) + direction) % foci.length) : open);
  }

  call(call) {
    const { current: focus, foci } = this;
    if (!focus) return say("Choose a focus first: click one below the slide, or press G.", true);
    if (call === "in_situ" && focus.kind === "deposit") return say("A deposit in a node cannot be in situ.", true);
    const index = foci.indexOf(focus);
    act(`Focus ${index + 1}: ${CALLS[call]}`, { kind: "call", call, slide: focus.slide_number, at: focus.at });
    const next = [...foci.slice(index + 1), ...foci.slice(0, index)].find((one) => !this.callOn(one));
    if (next) this.choose(next);
    else this.look();
  }

  #card(focus) {
    const { slide_number, at, diameter_mm: mm } = focus;
    return element(
      "button",
      { onclick: () => this.choose(focus), title: slideAt(slide_number).name },
      picture(`${slidePath(slide_number)}/foci/${at.join("_")}.jpg`),
      element("b", {}),
      element("span", {}, mm ? lengthText(mm) : "no size"),
    );
  }
}
