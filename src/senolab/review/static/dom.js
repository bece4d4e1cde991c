// Building the page. Text only ever enters it as text.

export const byId = (id) => document.getElementById(id);

export function element(tag, properties, ...children) {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function showState(badge, state) {
  Object.assign(badge, { className: "state", textContent: state, hidden: false });
  badge.dataset.state = state;
  return badge;
}

export function showNotes(id, notes) {
  const made = notes.filter(Boolean).map((note) => element("p", { className: "notice" }, note));
  byId(id).replaceChildren(...made);
}

export function say(text, isGood = false) {
  byId("message-text").textContent = text;
  Object.assign(byId("message"), { hidden: !text, className: isGood ? "good" : "" });
}

export function setTitle(text) {
  byId("title").textContent = text;
  document.title = `${text} · senolab review`;
}

// A blank is null. A decimal comma, and the unit after the number, are fine.
export function typedNumber(text, unit) {
  const bare = text.trim().replace(new RegExp(`\\s*${unit}$`), "").replace(",", ".");
  if (bare === "") return null;
  if (!/^-?(\d+\.?\d*|\.\d+)$/.test(bare)) throw new Error(`“${text}” is not a number. Correct it.`);
  return Number(bare);
}
