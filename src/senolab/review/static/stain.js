// A slide that was not scored, such as an immunostain, in a viewer of its own beside the H&E.

import { address, get } from "./api.js";
import { byId } from "./dom.js";
import { visit } from "./visit.js";

let zoomer;

export async function openStain(number, goToSlide) {
  const [{ name, beside }, caseId] = [visit.shown.stains[number], visit.id];
  const path = `cases/${caseId}/stains/${number}`;
  const { size_px: size, tile_px: tileSize, lowest_level: minLevel, top_level: maxLevel } = await get(path);
  if (visit.id !== caseId) return;
  if (beside !== null) goToSlide(beside);
  byId("stain").hidden = false;
  byId("stain-name").textContent = name;
  zoomer ??= OpenSeadragon({
    element: byId("stain-pixels"),
    drawer: "canvas",
    showNavigationControl: false,
    maxZoomPixelRatio: 4,
    imageLoaderLimit: 2,
    gestureSettingsMouse: { clickToZoom: false },
  });
  const getTileUrl = (level, column, row) => address(`api/${path}/tiles/${level}/${column}_${row}.jpg`);
  zoomer.open({ tileSource: { width: size[0], height: size[1], tileSize, minLevel, maxLevel, getTileUrl } });
}

export function closeStain() {
  byId("stain").hidden = true;
  zoomer?.close();
}

byId("stain-close").onclick = closeStain;
