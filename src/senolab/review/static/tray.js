// What has not been saved yet, on every screen.

import { backToDrawing } from "./case.js";
import { byId, element } from "./dom.js";
import * as outbox from "./outbox.js";
import { visit } from "./visit.js";

const rows = new WeakMap(); // kept, so that a reply never takes a button from under a click

export function showTray() {
  const { actions, holdUp } = outbox;
  const refused = actions.filter(({ error }) => error).length;
  const waiting = actions.length - refused;
  const status = refused ? `${refused} not saved` : waiting ? `Saving ${waiting}…` : "All saved";
  Object.assign(byId("saving"), { textContent: status, className: refused || holdUp ? "bad" : "" });
  Object.assign(byId("hold-up"), { textContent: holdUp, hidden: !holdUp });
  byId("author").classList.toggle("wrong", waiting > 0 && !byId("author").value.trim());
  byId("tray").hidden = !actions.length;
  const wanted = actions.map(row);
  for (const old of [...byId("unsaved").children]) if (!wanted.includes(old)) old.remove();
  for (const one of wanted) if (!one.isConnected) byId("unsaved").append(one);
}

function row(action) {
  const { caseId, label, error, body, drawing } = action;
  const text = `${caseId === visit.id ? "" : `Case ${outbox.nameOf(caseId)}: `}${label}`;
  if (rows.get(action)?.dataset.shows === `${text}${error}`) return rows.get(action);
  const made = element("li", { className: error ? "refused" : "pending" }, element("b", {}, text));
  made.dataset.shows = `${text}${error}`;
  if (error) {
    made.append(element("div", {}, `Not saved. ${error}`));
    // The second click of two would fall on the row that takes this one's place.
    const offer = (name, run) => made.append(element("button", { onclick: ({ detail }) => detail < 2 && run(action) }, name), " ");
    if (body && !body.basis) offer("Try again", outbox.retry);
    if (drawing) offer(caseId === visit.id ? "Back to it" : "Open its case", backToDrawing);
    offer("Discard", outbox.discard);
  }
  rows.set(action, made);
  return made;
}
