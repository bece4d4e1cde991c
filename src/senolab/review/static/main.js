// Shows the worklist, or the case that the address names after its #.

import { closeCase, openCase } from "./case.js";
import { byId, say } from "./dom.js";
import { openWorklist } from "./worklist.js";

async function route() {
  const id = location.hash.slice(1);
  say("");
  closeCase();
  byId("worklist").hidden = byId("state").hidden = true;
  await (id ? openCase(encodeURIComponent(id)) : openWorklist());
}

// Whatever an action throws is its message to the user.
addEventListener("unhandledrejection", (event) => say(event.reason.message));
addEventListener("hashchange", route);
byId("dismiss").onclick = () => say("");
byId("author").value = localStorage.getItem("author") ?? "";
byId("author").oninput = () => localStorage.setItem("author", byId("author").value);
route();
