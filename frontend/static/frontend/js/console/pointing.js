/** A point or a box, drawn on the screen to go with the next message. */

import { byId, setText } from "../shared/dom.js";
import { markLine } from "../shared/formatting.js";
import { draftScope } from "../shared/page.js";
import { load, save } from "../shared/storage.js";
import { openView } from "../shared/tabs.js";

/** @import {Monitor} from "../shared/monitor.js" */

const KEY = `mark:${draftScope}`;
const LEAST_BOX = 8;
const KEY_STEP = 10;
/** @type {Record<string, Point>} */
const ARROWS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

export class Pointing {
  /** @type {[Point, Point] | null} */
  #corners = load(KEY, null);
  #monitor;
  #changed;

  /**
   * @param {Monitor} monitor
   * @param {() => void} changed
   */
  constructor(monitor, changed) {
    this.#monitor = monitor;
    this.#changed = changed;
    const frame = byId("frame");
    byId("point").addEventListener("click", () => (this.active ? this.finish() : this.#begin()));
    byId("clear-mark").addEventListener("click", () => this.take());
    frame.addEventListener("pointerdown", (event) => {
      if (!this.active || event.button !== 0) return;
      event.preventDefault();
      frame.setPointerCapture(event.pointerId);
      this.#set(monitor.pointAt(event), monitor.pointAt(event));
    });
    frame.addEventListener("pointermove", (event) => {
      if (!this.active || !this.#corners || !frame.hasPointerCapture(event.pointerId)) return;
      this.#set(this.#corners[0], monitor.pointAt(event));
    });
    frame.addEventListener("pointerup", () => this.active && this.finish());
    byId("viewport").addEventListener("keydown", (event) => this.active && this.#onKey(event));
    this.#draw();
  }

  get active() {
    return byId("frame").dataset.mode === "pointing";
  }

  /** @returns {Box | undefined} */
  get box() {
    if (!this.#corners) return undefined;
    const [[x0, y0], [x1, y1]] = this.#corners;
    if (Math.max(Math.abs(x1 - x0), Math.abs(y1 - y0)) < LEAST_BOX) return [x0, y0, x0, y0];
    return [Math.min(x0, x1), Math.min(y0, y1), Math.max(x0, x1), Math.max(y0, y1)];
  }

  /** @returns {Mark | undefined} It leaves the composer. */
  take() {
    const { box } = this;
    this.#corners = null;
    if (this.active) this.finish();
    this.#draw();
    return box && { box, screen: this.#monitor.size };
  }

  /** @param {Mark | undefined} mark A refused message's. */
  putBack(mark) {
    if (mark) this.#set([mark.box[0], mark.box[1]], [mark.box[2], mark.box[3]]);
  }

  #begin() {
    openView("screen");
    byId("frame").dataset.mode = "pointing";
    byId("viewport").focus();
    this.#draw();
  }

  finish() {
    delete byId("frame").dataset.mode;
    byId("message").focus();
    this.#draw();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    const arrow = ARROWS[event.key];
    if (!arrow && event.key !== "Enter" && event.key !== "Escape") return;
    event.preventDefault();
    event.stopPropagation();
    if (!arrow) return void (event.key === "Enter" ? this.finish() : this.take());
    const [width, height] = this.#monitor.size;
    /** @type {(point: Point) => Point} */
    const moved = ([x, y]) => [
      Math.max(0, Math.min(width - 1, x + arrow[0] * KEY_STEP)),
      Math.max(0, Math.min(height - 1, y + arrow[1] * KEY_STEP)),
    ];
    /** @type {Point} */
    const middle = [width >> 1, height >> 1];
    const [start, end] = this.#corners ?? [middle, middle];
    this.#set(event.shiftKey ? start : moved(start), moved(end));
  }

  /** @type {(start: Point, end: Point) => void} */
  #set = (start, end) => {
    this.#corners = [start, end];
    this.#draw();
  };

  #draw() {
    const { box } = this;
    save(KEY, this.#corners);
    byId("point").ariaPressed = String(this.active);
    byId("mark").hidden = !box && !this.active;
    const how = "Click or drag on the screen. Or use the arrows, Shift for a box, and Enter.";
    setText(byId("mark-text"), box ? markLine(box) : how);
    this.#changed();
  }
}
