// The one ordered queue of actions. Each holds its own case, target and value from the moment it
// is made, and stays here, in sight, until it is saved or the user discards it.
//
// An action is { caseId, label, body }. `body` may be a function of the case, asked once when its
// turn comes. One that was refused has an `error`. One from a box has that box's `field` and `text`.
// One on a slide has that `slide` as she saw it, and any `drawing` that she made for it.

import { get, post } from "./api.js";
import { byId, say } from "./dom.js";

const RETRY_MS = 1500;
const BEHIND_CONFLICT = "The case was changed elsewhere before this could be saved.";

export const actions = [];
export const events = new EventTarget(); // "actions" when the queue changes; "case" with a reply
export let holdUp = ""; // why the queue is standing still
const cases = new Map(); // each as the server last gave it
let isSending = false;
let caseToScore = null;

const announce = (name, detail) => events.dispatchEvent(new CustomEvent(name, { detail }));
export const actionsOf = (caseId) => actions.filter((action) => action.caseId === caseId);
export const nameOf = (caseId) => cases.get(caseId)?.name;

// A slide is sent by its number in the case, and a new run may put another there.
export const hasLostSlide = ({ caseId, slide }) =>
  slide && !cases.get(caseId).slides.some(({ slide_number, scan }) => slide_number === slide.slide_number && scan === slide.scan);
export const lostSlideText = ({ slide }) => `A new run has moved or replaced ${slide.name}. Make this change again.`;

export function add(action) {
  const refused = actions.find(
    ({ error, field, caseId }) => error && field && field === action.field && caseId === action.caseId,
  );
  if (refused) discard(refused); // typing again corrects it
  actions.push({ ...action, author: byId("author").value.trim(), request: crypto.randomUUID() });
  announce("actions");
  resume();
}

export function discard(action) {
  if (actions.includes(action)) actions.splice(actions.indexOf(action), 1);
  announce("actions");
}

export function retry(action) {
  discard(action);
  actions.push(Object.assign(action, { error: null, asked: null, author: byId("author").value.trim() }));
  announce("actions");
  resume();
}

export async function load(caseId) {
  const shown = await get(`cases/${caseId}`);
  const known = cases.get(caseId); // an action's reply may have overtaken this one
  accept(caseId, known?.basis === shown.basis && known.revision > shown.revision ? known : shown);
}

// A redrawn bed of this case is scored whenever no action is waiting.
export function keepScoring(caseId) {
  caseToScore = caseId;
  resume();
}

export async function resume() {
  if (isSending) return;
  isSending = true;
  try {
    for (;;) {
      const action = actions.find(({ error }) => !error);
      if (action && !(action.author ||= byId("author").value.trim())) {
        return hold("Enter your name at the top, and this will be saved.");
      }
      if (action) await send(action);
      else if (cases.get(caseToScore)?.slides.some(({ unscored }) => unscored)) await score();
      else return hold("");
    }
  } finally {
    isSending = false;
  }
}

function hold(reason) {
  holdUp = reason;
  announce("actions");
}

function accept(caseId, shown) {
  cases.set(caseId, shown);
  announce("case", { caseId, shown });
}

async function send(action) {
  const { caseId, body, author, request } = action;
  const { revision, basis } = cases.get(caseId);
  action.asked ??= body instanceof Function ? body(cases.get(caseId)) : body;
  if (!action.asked) return discard(action);
  if (hasLostSlide(action)) return refuse(action, { message: lostSlideText(action) });
  let shown;
  try {
    shown = await post(`cases/${caseId}/changes`, { revision, basis, ...action.asked, author, request });
  } catch (error) {
    if (error.status) return refuse(action, error);
    // It may have been saved. The server knows it by its `request`, and keeps it only once.
    hold(`${error.message} Trying again…`);
    return new Promise((resolve) => setTimeout(resolve, RETRY_MS));
  }
  actions.splice(actions.indexOf(action), 1);
  accept(caseId, shown);
  hold("");
  action.onSaved?.(shown, action.asked);
}

async function refuse(action, { message, status }) {
  if (status === 409) await load(action.caseId).catch(() => {});
  // Those behind a conflict were made on the same outdated screen.
  if (status === 409) for (const other of actionsOf(action.caseId)) other.error ||= BEHIND_CONFLICT;
  action.error = message;
  const { field } = action;
  const last = field && actionsOf(action.caseId).findLast((other) => other.field === field);
  if (last && last !== action) discard(action); // that box has been typed in again
  hold("");
}

async function score() {
  const caseId = caseToScore;
  const { revision, basis } = cases.get(caseId);
  try {
    const shown = await post(`cases/${caseId}/score`);
    if (shown.revision !== revision || shown.basis !== basis) {
      for (const action of actionsOf(caseId)) action.error ||= BEHIND_CONFLICT;
      say("This case was changed in another tab or by a new run, and is now shown as it stands.");
    }
    accept(caseId, shown);
  } catch (error) {
    if (caseToScore === caseId) caseToScore = null; // until the next action
    say(error.message);
  }
}
