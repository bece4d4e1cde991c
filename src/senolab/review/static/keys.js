// The keyboard, while a case is open.

import { byId } from "./dom.js";

export function listenForKeys(viewer, selection, undo) {
  let hiddenOpacity = byId("opacity").value;

  function toggleHeat() {
    const slider = byId("opacity");
    if (slider.value > 0) [hiddenOpacity, slider.value] = [slider.value, 0];
    else slider.value = hiddenOpacity;
    viewer.paint();
  }

  function action({ key, shiftKey, ctrlKey, metaKey, altKey, target }) {
    if (key === "Escape") return () => (selection.clear(), target.blur());
    const isTyping = target.matches("input:not([type=range]), select");
    // No letter belongs in a percentage, so a tour can go on from that box.
    if (altKey || (isTyping && !(target.id === "percent" && /^[a-z]$/i.test(key)))) return null;
    if (ctrlKey || metaKey) return key === "z" && !isTyping ? undo : null;
    if (key === "Enter" && selection.isDrawing) return () => selection.finishDrawing();
    const direction = shiftKey ? -1 : 1;
    return {
      d: () => selection.step("densest", direction),
      u: () => selection.step("uncertain", direction),
      f: () => selection.step("flagged", direction),
      r: () => selection.toggleDrawing(),
      b: () => viewer.fit(),
      h: toggleHeat,
    }[key.toLowerCase()];
  }

  addEventListener(
    "keydown",
    (event) => {
      if (byId("case").hidden || byId("sign-dialog").open) return;
      const act = action(event);
      if (act) {
        event.preventDefault();
        act();
      } else if (selection.chosen && /^[\d.,]$/.test(event.key) && !event.target.matches("input")) {
        event.stopPropagation();
        byId("percent").focus(); // the digit lands there
      }
    },
    { capture: true },
  );
}
