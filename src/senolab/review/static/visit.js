// The open case and slide, which every part of the page reads.

import * as outbox from "./outbox.js";

export const visit = { id: null, shown: null, place: null };

export const slideAt = (place) => visit.shown?.slides.find((slide) => slide.place === place);
export const slidePath = (place) => `cases/${visit.id}/slides/${place}`;
export const unsaved = () => outbox.actionsOf(visit.id);

// What each action of this visit wants done when it is undone, and the same for those undone.
export const steps = { done: [], undone: [] };

export function act(label, body, more = {}) {
  if (!more.error) Object.assign(steps, { done: [...steps.done, more.onUndo], undone: [] });
  outbox.add({ caseId: visit.id, label, body, slide: slideAt(body?.slide), ...more });
  outbox.keepScoring(visit.id);
}
