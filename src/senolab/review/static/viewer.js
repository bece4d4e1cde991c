// The deep-zoom view, with the heat map and a scale bar over it.

import { byId, say } from "./dom.js";
import { erase, stroke } from "./heat.js";

const SELECTED = "#00b7ff";
const UM_AT_1X = 10; // a pixel at 20× is 0.5 µm

export class Viewer {
  heat = null;
  highlight = null;
  isHighlightBare = false; // without the heat map, so that its tissue can be judged
  onPaint = () => {};

  constructor() {
    this.zoomer = OpenSeadragon({
      element: byId("pixels"),
      drawer: "canvas",
      showNavigationControl: false,
      showNavigator: true,
      navigatorPosition: "BOTTOM_RIGHT",
      navigatorSizeRatio: 0.16,
      navigatorAutoFade: false,
      navigatorBackground: "white",
      navigatorDisplayRegionColor: SELECTED,
      animationTime: 0.35,
      zoomPerScroll: 1.5,
      maxZoomPixelRatio: 4,
      minZoomImageRatio: 0.5,
      immediateRender: true,
      imageLoaderLimit: 4, // leaves the browser a connection for corrections
      timeout: 120_000,
      gestureSettingsMouse: { clickToZoom: false },
      gestureSettingsPen: { clickToZoom: false },
    });
    for (const name of ["animation", "animation-finish", "update-viewport", "after-resize"]) {
      this.zoomer.addHandler(name, () => this.paint());
    }
    this.zoomer.addHandler("canvas-key", (event) => {
      // Its own letters flip and turn the slide.
      event.preventDefaultAction = /^[a-z0]$/i.test(event.originalEvent.key);
    });
    this.zoomer.addHandler("tile-load-failed", () =>
      say("A part of the slide could not be loaded. Check that senolab review is still running."),
    );
    byId("opacity").oninput = () => this.paint();
  }

  // Without `tileAddress` the slide's pixels are missing, and the map lies on a blank.
  open([width, height], picture, tileAddress) {
    const source = tileAddress
      ? { tileSize: picture.tile_px, minLevel: picture.lowest_level, maxLevel: picture.top_level }
      : { tileSize: Math.max(width, height), minLevel: 0, maxLevel: 0, tileExists: () => false };
    const getTileUrl = (level, column, row) => `${tileAddress}/${level}/${column}_${row}.jpg`;
    return new Promise((resolve) => {
      this.zoomer.addOnceHandler("open", resolve);
      this.zoomer.open({ tileSource: { width, height, getTileUrl, ...source } });
    });
  }

  close() {
    this.heat = this.highlight = null;
    this.zoomer.close();
    byId("readout").textContent = "";
    this.paint();
  }

  // Where the slide lies on the screen at this moment.
  get view() {
    const { viewport } = this.zoomer;
    const corner = viewport.pixelFromPointNoRotate(new OpenSeadragon.Point(0, 0), true);
    const { x: width, y: height } = viewport.getContainerSize();
    const scale = (viewport.getZoom(true) * width) / this.heat.slide.size_px[0];
    return { left: corner.x, top: corner.y, scale, width, height };
  }

  slidePoint({ x, y }) {
    const { left, top, scale } = this.view;
    return [(x - left) / scale, (y - top) / scale];
  }

  // `room` is the view's size as a multiple of the box's.
  show([left, top, width, height], room, atOnce = false) {
    const margin = (room - 1) / 2;
    const box = [left - margin * width, top - margin * height, room * width, room * height];
    const unit = this.heat.slide.size_px[0];
    this.zoomer.viewport.fitBounds(new OpenSeadragon.Rect(...box.map((px) => px / unit)), atOnce);
  }

  fit(atOnce = false) {
    if (this.heat) this.show(this.heat.bedBox, 1.2, atOnce);
  }

  zoomTo(power) {
    if (!this.heat) return;
    const { mpp, size_px: size } = this.heat.slide;
    this.zoomer.viewport.zoomTo((((power * mpp) / UM_AT_1X) * size[0]) / this.view.width);
  }

  paint() {
    const canvas = byId("overlay");
    const pen = canvas.getContext("2d");
    const size = [canvas.clientWidth, canvas.clientHeight].map((px) => Math.round(px * devicePixelRatio));
    if (canvas.width !== size[0] || canvas.height !== size[1]) [canvas.width, canvas.height] = size;
    pen.resetTransform();
    pen.clearRect(0, 0, ...size);
    byId("scale").hidden = !this.heat;
    if (!this.heat) return;
    const { view } = this;
    pen.scale(devicePixelRatio, devicePixelRatio);
    pen.transform(view.scale, 0, 0, view.scale, view.left, view.top);
    this.heat.paint(pen, view, byId("opacity").value / 100);
    if (this.highlight && this.isHighlightBare) erase(pen, this.highlight);
    this.heat.paintOutlines(pen, view);
    if (this.highlight) stroke(pen, this.highlight, SELECTED, view);
    const [own, overview] = [canvas, this.zoomer.navigator.element].map((e) => e.getBoundingClientRect());
    pen.setTransform(devicePixelRatio, 0, 0, devicePixelRatio, 0, 0);
    pen.clearRect(overview.left - own.left, overview.top - own.top, overview.width, overview.height);
    showScale(this.heat.slide.mpp / view.scale);
    this.onPaint();
  }
}

function showScale(umAPixel) {
  const mostUm = 160 * umAPixel;
  const tens = 10 ** Math.floor(Math.log10(mostUm));
  const lengthUm = tens * [5, 2, 1].find((step) => step * tens <= mostUm);
  const length = lengthUm >= 1000 ? `${lengthUm / 1000} mm` : `${lengthUm} µm`;
  byId("scale-bar").style.width = `${lengthUm / umAPixel}px`;
  byId("scale-text").textContent = `${length} · ${Number((UM_AT_1X / umAPixel).toPrecision(2))}×`;
}
