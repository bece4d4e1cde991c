// The open case: loading it, and sending its changes one at a time.

import { address, get, post } from "./api.js";
import { byId, element, say, typedNumber } from "./dom.js";
import { HeatMap } from "./heat.js";
import { listenForKeys } from "./keys.js";
import { showFindings, showPanel, showSigning } from "./panel.js";
import { Selection } from "./selection.js";
import { Viewer } from "./viewer.js";

let viewer, selection;
let visit = null; // { id, shown, place, fields, conflicts }; replaced when another case opens
let queue = Promise.resolve();

function inTurn(work) {
  const turn = queue.then(work);
  queue = turn.catch(() => {});
  return turn;
}

export function closeCase() {
  visit = null;
  byId("case").hidden = true;
  byId("sign-dialog").close();
  selection?.clear();
  viewer?.close();
}

export async function openCase(id) {
  const mine = (visit = { id, conflicts: 0 });
  await inTurn(async () => show(mine, await get(`cases/${id}`)));
  await scoreTheRest(mine);
}

async function show(mine, shown) {
  mine.shown = shown;
  if (mine !== visit) return;
  byId("case").hidden = false;
  if (!viewer) start();
  const slide = shown.slides.find(({ place }) => place === mine.place) ?? shown.slides[0];
  const options = shown.slides.map(({ place, label }) => element("option", { value: place }, label));
  byId("slide").replaceChildren(...options);
  if (slide) await showSlide(mine, slide);
  else viewer.close();
  if (mine === visit) showPanel(shown, slide ? [mine.fields.picture.problem, ...slide.notes] : []);
}

async function showSlide(mine, slide) {
  const path = `cases/${mine.id}/slides/${slide.place}`;
  const before = viewer.heat?.slide;
  const isOther = before?.place !== slide.place || before.scan !== slide.scan;
  byId("slide").value = mine.place = slide.place;
  if (isOther || mine.fields.key !== slide.fields_key) {
    mine.fields = await get(`${path}/fields`);
    selection.forgetTours();
  }
  if (isOther && mine === visit) {
    const { picture } = mine.fields;
    selection.clear();
    viewer.close();
    await viewer.open(slide.size_px, picture, !picture.problem && address(`api/${path}/tiles`));
  }
  if (mine !== visit) return;
  viewer.heat = new HeatMap(slide, mine.fields, mine.shown.palette);
  if (isOther) viewer.fit(true);
  viewer.paint();
}

// `describe` gives the change, or nothing, from the case as it stands when its turn comes.
async function change(describe, author = byId("author").value) {
  const mine = visit;
  const { conflicts } = mine;
  if (!author.trim()) {
    byId("author").focus();
    throw new Error("Enter your name at the top first: each change records it.");
  }
  await inTurn(async () => {
    const asked = describe(mine.shown);
    // A change that waited behind a refused one was made on the same outdated screen.
    if (!asked || mine.conflicts !== conflicts) return;
    const { revision, basis } = mine.shown;
    try {
      await show(mine, await post(`cases/${mine.id}/changes`, { ...asked, author, revision, basis }));
      say("");
    } catch (error) {
      if (error.isConflict) await catchUp(mine);
      throw error;
    }
  });
  scoreTheRest(mine);
}

async function catchUp(mine) {
  mine.conflicts += 1;
  await show(mine, await get(`cases/${mine.id}`));
}

async function scoreTheRest(mine) {
  while (mine === visit && mine.shown.slides.some(({ unscored }) => unscored)) {
    await inTurn(async () => {
      const { revision, basis } = mine.shown;
      const shown = await post(`cases/${mine.id}/score`);
      if (shown.revision !== revision || shown.basis !== basis) {
        mine.conflicts += 1;
        say("This case was changed in another tab or by a new run, and is now shown as it stands.");
      }
      await show(mine, shown);
    });
  }
}

// The selection stays until the change is saved, so a refusal never costs a drawing.
async function changeSelection(what) {
  const { chosen } = selection;
  const slide = visit.place;
  await change(() => selection.chosen === chosen && { ...what, ...chosen, slide });
  if (selection.chosen === chosen) selection.clear();
}

async function setPercent() {
  const percent = typedNumber(byId("percent").value, "%");
  if (percent === null) throw new Error("Type the cellularity in percent first.");
  await changeSelection({ kind: "set", percent });
  byId("percent").blur();
}

async function enterFinding(input) {
  const mine = visit;
  try {
    const value = typedNumber(input.value, input.name.endsWith("_mm") ? "mm" : "%");
    await change(() => ({ kind: "findings", values: { [input.name]: value } }));
  } catch (error) {
    if (mine === visit) showFindings(mine.shown, true); // the screen shows only what is saved
    throw error;
  }
}

const undoLast = (shown) => shown.last_change && { kind: "undo", change: shown.last_change };
const undo = () => change((shown) => !shown.sign_off && undoLast(shown));

async function signOrReopen() {
  if (visit.shown.sign_off) return change((shown) => shown.sign_off && undoLast(shown));
  byId("signer").value = byId("author").value;
  byId("no-tumour").checked = false;
  showSigning(visit.shown);
  byId("sign-dialog").showModal();
  byId("signer").focus();
}

async function sign() {
  const [author, isClear] = [byId("signer").value, byId("no-tumour").checked];
  byId("sign-dialog").close();
  await change(() => ({ kind: "sign-off", no_tumour: isClear }), author);
  selection.clear();
}

// The most urgent case still open that this tab has not yet passed.
const passed = new Set();
async function nextCase() {
  passed.add(visit.id);
  const { cases } = await get("cases");
  const next = cases.find(({ id, state }) => state !== "signed off" && !passed.has(id));
  if (!next) passed.clear();
  location.hash = next?.id ?? "";
}

function start() {
  viewer = new Viewer();
  selection = new Selection(viewer);
  listenForKeys(viewer, selection, undo);
  const onEach = (name, act) => {
    for (const button of document.querySelectorAll(`[data-${name}]`)) {
      button.onclick = (event) => act(button.dataset[name], event);
    }
  };
  const onSubmit = (id, act) =>
    byId(id).addEventListener("submit", (event) => {
      event.preventDefault();
      act();
    });
  onEach("power", (power) => viewer.zoomTo(Number(power)));
  onEach("tour", (name, event) => selection.step(name, event.shiftKey ? -1 : 1));
  onEach("bed", (mode) => changeSelection({ kind: "bed", mode }));
  onSubmit("selection", setPercent);
  onSubmit("sign-form", sign);
  byId("fit").onclick = () => viewer.fit();
  byId("draw").onclick = () => selection.toggleDrawing();
  byId("exclude").onclick = () => changeSelection({ kind: "exclude" });
  byId("findings").onchange = (event) => enterFinding(event.target);
  byId("undo").onclick = undo;
  byId("next").onclick = nextCase;
  byId("sign").onclick = signOrReopen;
  byId("no-tumour").onchange = () => showSigning(visit.shown);
  byId("sign-cancel").onclick = () => byId("sign-dialog").close();
  byId("slide").onchange = ({ target }) => {
    const [mine, place] = [visit, Number(target.value)];
    target.blur();
    inTurn(() => show(Object.assign(mine, { place }), mine.shown));
  };
}
