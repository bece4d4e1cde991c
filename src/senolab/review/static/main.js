// Shows the worklist, or the case and slide that the address names after its #.

import { closeCase, openCase, queueUnfinished } from "./case.js";
import { byId, say } from "./dom.js";
import * as outbox from "./outbox.js";
import { showTray } from "./tray.js";
import { openWorklist } from "./worklist.js";

const DOUBLE_CLICK_MS = 500;

async function route() {
  const [id, slide_number] = location.hash.slice(1).split("/");
  say("");
  closeCase();
  showTray();
  byId("worklist").hidden = byId("state").hidden = true;
  await (id ? openCase(encodeURIComponent(id), slide_number ? Number(slide_number) : null) : openWorklist());
}

// A button that goes away at the first click of two must not pass the second to what lay under it.
let lastClick = null;
addEventListener("click", (event) => (lastClick = event.target.closest("button") ? event : null), true);
for (const name of ["pointerdown", "pointerup"]) {
  const guard = (event) => {
    if (!lastClick || event.timeStamp - lastClick.timeStamp > DOUBLE_CLICK_MS) return;
    if (Math.hypot(event.clientX - lastClick.clientX, event.clientY - lastClick.clientY) < 5) event.stopPropagation();
  };
  addEventListener(name, guard, true);
}

// Whatever an action throws is its message to the user.
addEventListener("unhandledrejection", (event) => say(event.reason.message));
addEventListener("hashchange", route);
addEventListener("beforeunload", (event) => {
  queueUnfinished();
  if (outbox.actions.length) event.preventDefault();
});
outbox.events.addEventListener("actions", showTray);
outbox.events.addEventListener("case", () => location.hash.length > 1 || openWorklist());
for (const button of document.querySelectorAll("[data-closes]")) {
  button.onclick = () => button.closest("dialog").close();
}
byId("dismiss").onclick = () => say("");

const author = byId("author");
author.value = localStorage.getItem("author") ?? "";
author.oninput = author.onchange = ({ type }) => {
  localStorage.setItem("author", author.value);
  if (type === "change") outbox.resume();
};
author.addEventListener("keydown", ({ key }) => key === "Enter" && author.blur());
route();
