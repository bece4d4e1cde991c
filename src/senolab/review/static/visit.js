// The page's one state: the open case and slide. What is not saved yet is in the outbox.

import * as outbox from "./outbox.js";

export const visit = {
  id: null,
  shown: null, // the case as the server last gave it
  place: null, // the slide's number in it
  opened: null, // { scan, ready } for the slide in the viewer
  fetched: null, // { key, fields } for its fields
  whenInView: null, // what to show once it has opened
};

export const slideAt = (place) => visit.shown?.slides.find((slide) => slide.place === place);
export const slidePath = (place) => `cases/${visit.id}/slides/${place}`;
export const unsaved = () => outbox.actionsOf(visit.id);

// Where the change lies that Undo would take back once all that waits is saved: { place, field, at }.
export function nextToUndo() {
  const standing = visit.shown.history.filter(({ undone, is_signing: isSigning }) => !undone && !isSigning);
  for (const { label, body } of unsaved().filter(({ error }) => !error)) {
    if (label === "Undo") standing.pop();
    else standing.push({ place: body.slide, field: body.field, at: body.at });
  }
  return standing.at(-1) ?? {};
}

export function act(label, body, more = {}) {
  outbox.add({ caseId: visit.id, label, body, slide: slideAt(body?.slide), ...more });
  outbox.keepScoring(visit.id);
}
