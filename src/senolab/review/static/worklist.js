// The list of cases.

import { address, get, onlyLatest, post } from "./api.js";
import { byId, element, say, setTitle, showNotes, showState } from "./dom.js";
import { showSeat } from "./seat.js";

let cases = [];
const nextLoad = onlyLatest(); // an earlier list may lack a change

export async function openWorklist() {
  const signal = nextLoad();
  const list = await get("cases");
  if (signal.aborted || location.hash.length > 1) return;
  cases = list.cases;
  setTitle(list.folder);
  showSeat(list.seat);
  showNotes("worklist-notes", [list.warning, list.task, ...list.caveats]);
  const signed = cases.filter((entry) => entry.state === "signed off").length;
  byId("counts").textContent = `${signed} of ${cases.length} ${list.seat.is_adjudicator ? "adjudicated" : "signed off"}`;
  showRows();
  byId("worklist").hidden = false;
}

export const classRange = (classes) =>
  classes.length > 1 ? `${classes[0]} to ${classes.at(-1).slice(4)}` : (classes[0] ?? "–");

function showRows() {
  const wanted = byId("search").value.trim().toLowerCase();
  const found = cases.filter(({ name, state }) => `${name} ${state}`.toLowerCase().includes(wanted));
  byId("cases").replaceChildren(...found.map(row));
}

function row(entry) {
  const { cellularity, interval, possible_classes: possible } = entry.outcome;
  const readings = entry.readings.map(({ reader, rcb_text: rcb }) => element("div", {}, `${reader}: ${rcb}`));
  const cells = [
    element("a", { href: `#${entry.id}` }, entry.name),
    showState(element("span", {}), entry.state),
    element("div", {}, ...readings),
    ...[cellularity, interval, entry.rcb_text, classRange(possible), entry.flags_text || "–"],
    element("span", { className: "quiet" }, entry.notes.join(" ")),
  ];
  const headers = byId("columns").children; // their classes say for whom a column is
  return element("tr", {}, ...cells.map((cell, at) => element("td", { className: headers[at].className }, cell)));
}

byId("search").oninput = showRows;
byId("table-link").href = address("results/cases.csv");
byId("workbook-link").href = address("api/cases.xlsx");
byId("export").onclick = async () => {
  say("Writing patches…", true, true);
  say((await post("export")).advice, true, true);
};
