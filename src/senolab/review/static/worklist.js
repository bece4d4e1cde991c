// The list of cases.

import { address, get, post } from "./api.js";
import { byId, element, say, setTitle, showNotes, showState } from "./dom.js";

let cases = [];

export async function openWorklist() {
  const list = await get("cases");
  if (location.hash.length > 1) return;
  cases = list.cases;
  setTitle(list.folder);
  showNotes("worklist-notes", [list.warning, ...list.caveats]);
  const signed = cases.filter((entry) => entry.state === "signed off").length;
  byId("counts").textContent = `${signed} of ${cases.length} signed off`;
  showRows();
  byId("worklist").hidden = false;
}

export function flagText({ flagged_percent: percent, flags }) {
  return percent === null ? "–" : `${percent.toFixed(1)}% ${flags.join(", ")}`.trim();
}

function showRows() {
  const wanted = byId("search").value.trim().toLowerCase();
  const found = cases.filter(({ name, state }) => `${name} ${state}`.toLowerCase().includes(wanted));
  byId("cases").replaceChildren(...found.map(row));
}

function row(entry) {
  const { cellularity, interval, rcb, possible_classes: possible } = entry.outcome;
  const cells = [
    element("a", { href: `#${entry.id}` }, entry.name),
    showState(element("span", {}), entry.state),
    ...[cellularity, interval, rcb, possible.join(", ") || "–", flagText(entry)],
    element("span", { className: "quiet" }, entry.notes.join(" ")),
  ];
  return element("tr", {}, ...cells.map((cell) => element("td", {}, cell)));
}

byId("search").oninput = showRows;
byId("table-link").href = address("results/cases.csv");
byId("export").onclick = async () => {
  say("Writing patches…", true);
  const { labels } = await post("export");
  say(`Wrote ${labels}. Give it to senolab patches calibrate or train.`, true);
};
