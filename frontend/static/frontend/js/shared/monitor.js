/** The desktop's picture, with its overlay and its zoom. */

import { byId, find, setText } from "./dom.js";
import { placeOf, shapesAround, shapesFor } from "./overlay.js";
import { request } from "./page.js";
import { ScaledCopy } from "./scaled-copy.js";

/** @import {CallState} from "./conversation-log.js" */
/** @import {Patch} from "./screen-packets.js" */

/**
 * @param {ScreenObserved} observation
 * @returns {Promise<ImageBitmap | null>} Null if it cannot be had just now.
 */
export async function fetchScreen(observation) {
  const response = await request(`screens/${observation.seq}/`);
  return response?.ok
    ? response
        .blob()
        .then(createImageBitmap)
        .catch(() => null)
    : null;
}

export class Monitor {
  /** The screen at its own size. The page shows a scaled copy. */
  #canvas = document.createElement("canvas");
  #copy = new ScaledCopy(this.#canvas, find("screen", HTMLCanvasElement));
  #context;
  #overlay = find("overlay", SVGSVGElement);
  #notes = find("annotations", SVGSVGElement);
  /** @type {CallState | undefined} */
  #marked;

  /** @param {Status["screen"]} size */
  constructor(size) {
    this.#context = /** @type {CanvasRenderingContext2D} */ (
      this.#canvas.getContext("2d", { alpha: false })
    );
    this.resize(size);
    const frame = byId("frame");
    new ResizeObserver(() => this.#copy.refresh()).observe(frame);
    // While someone drives or points, a click is theirs.
    let zooms = true;
    frame.addEventListener("pointerdown", () => (zooms = !frame.dataset.mode), true);
    frame.addEventListener("click", (event) => zooms && this.toggleZoom(this.pointAt(event)));
    byId("zoom").addEventListener("click", () => this.toggleZoom());
  }

  /** @returns {Point} */
  get size() {
    return [this.#canvas.width, this.#canvas.height];
  }

  /**
   * @param {MouseEvent} event
   * @returns {Point} The nearest pixel of the desktop.
   */
  pointAt({ clientX, clientY }) {
    const { left, top, width, height } = byId("frame").getBoundingClientRect();
    const pixel = (/** @type {number} */ share, /** @type {number} */ pixels) =>
      Math.max(0, Math.min(pixels - 1, Math.floor(share * pixels)));
    const [across, down] = this.size;
    return [pixel((clientX - left) / width, across), pixel((clientY - top) / height, down)];
  }

  /** @param {Box | null | undefined} box A rater's mark, or where a branch's screen differs. */
  annotate(box) {
    this.#notes.replaceChildren(...(box ? shapesAround(box, this.#canvas.width / 72) : []));
  }

  /**
   * @param {Status["screen"]} size
   * @returns {boolean} Whether it changed, which blanks the picture.
   */
  resize({ width, height }) {
    if (width === this.#canvas.width && height === this.#canvas.height) return false;
    Object.assign(this.#canvas, { width, height });
    for (const layer of [this.#overlay, this.#notes]) {
      layer.setAttribute("viewBox", `0 0 ${width} ${height}`);
    }
    byId("monitor").style.setProperty("--width", String(width));
    byId("monitor").style.setProperty("--height", String(height));
    return true;
  }

  /** @param {ImageBitmap} bitmap The whole screen. It stays the caller's. */
  show(bitmap) {
    this.#context.drawImage(bitmap, 0, 0);
    this.#copy.refresh();
    byId("placeholder").hidden = true;
  }

  /** @param {Patch[]} patches They are used up. */
  paint(patches) {
    for (const { x, y, bitmap } of patches) {
      this.#context.drawImage(bitmap, x, y);
      this.#copy.refresh([x, y, x + bitmap.width, y + bitmap.height]);
      bitmap.close();
    }
    byId("placeholder").hidden = true;
  }

  /** @param {string} text Stands in for the picture until the next one. */
  explain(text) {
    setText(byId("placeholder-text"), text);
    byId("placeholder").hidden = false;
  }

  /** @param {CallState | undefined} call */
  mark(call) {
    if (call === this.#marked) return;
    this.#marked = call;
    this.#overlay.replaceChildren(...(call ? shapesFor(call, this.#canvas.width / 72) : []));
  }

  /** @param {Point} [centre] */
  toggleZoom(centre) {
    const zoomed = byId("monitor").classList.toggle("zoomed");
    byId("zoom").ariaPressed = String(zoomed);
    const { width, height } = this.#canvas;
    const [x, y] = centre ?? (this.#marked && placeOf(this.#marked)) ?? [width / 2, height / 2];
    const viewport = byId("viewport");
    viewport.scrollTo(x - viewport.clientWidth / 2, y - viewport.clientHeight / 2);
  }
}
