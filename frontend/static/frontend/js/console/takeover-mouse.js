/** The rater's mouse, as actions for the desktop. */

import { byId } from "../shared/dom.js";

/** @import {Monitor} from "../shared/monitor.js" */
/** @import {InputSender} from "./input-sender.js" */

const DOUBLE_CLICK_MS = 280;
const MOVE_EVERY_MS = 40;
const DRAG_FROM_PIXELS = 4;
const PIXELS_A_NOTCH = 100;
/** @type {Action["action"][]} */
const CLICKS = ["left_click", "double_click", "triple_click"];

/** @param {MouseEvent | KeyboardEvent} event On a Mac, Command does what Ctrl does on the desktop. */
export const modifiersOf = ({ ctrlKey, metaKey, altKey, shiftKey }) =>
  [(ctrlKey || metaKey) && "ctrl", altKey && "alt", shiftKey && "shift"].filter(Boolean).join("+");

export class Mouse {
  /** @type {{event: PointerEvent, at: Point, dragging: boolean, held: string} | null} */
  #press = null;
  /** @type {{at: Point, held: string, times: number} | null} Another may yet follow it. */
  #click = null;
  #clickTimer = 0;
  #movedAt = 0;
  #wheel = 0;
  #monitor;
  #sender;

  /**
   * @param {Monitor} monitor
   * @param {InputSender} sender
   */
  constructor(monitor, sender) {
    this.#monitor = monitor;
    this.#sender = sender;
    const frame = byId("frame");
    const driving = () => frame.dataset.mode === "driving";
    frame.addEventListener("pointerdown", (event) => driving() && this.#down(event));
    frame.addEventListener("pointermove", (event) => driving() && this.#move(event));
    frame.addEventListener("pointerup", (event) => driving() && this.#up(event));
    frame.addEventListener("pointercancel", () => this.release());
    frame.addEventListener("wheel", (event) => driving() && this.#scroll(event), {
      passive: false,
    });
    frame.addEventListener("contextmenu", (event) => driving() && event.preventDefault());
  }

  /** Sends the click that was waiting for a second one, so that what follows comes after it. */
  flush() {
    clearTimeout(this.#clickTimer);
    const click = this.#click;
    this.#click = null;
    if (!click) return;
    const action = CLICKS[click.times - 1] ?? "left_click";
    this.#send({ action, coordinate: click.at, text: click.held || null });
  }

  release() {
    this.flush();
    if (this.#press?.dragging && !this.#press.held) this.#send({ action: "left_mouse_up" });
    this.#press = null;
  }

  /** @param {Action[]} actions */
  #send(...actions) {
    this.#sender.send(actions);
  }

  /** @param {PointerEvent} event */
  #down(event) {
    event.preventDefault();
    const [at, held] = [this.#monitor.pointAt(event), modifiersOf(event)];
    if (event.button === 0) {
      clearTimeout(this.#clickTimer);
      byId("frame").setPointerCapture(event.pointerId);
      this.#press = { event, at, held, dragging: false };
    } else if (event.button <= 2) {
      this.flush();
      const action = event.button === 1 ? "middle_click" : "right_click";
      this.#send({ action, coordinate: at, text: held || null });
    }
  }

  /** @param {PointerEvent} event */
  #move(event) {
    const press = this.#press;
    if (press && !press.dragging) {
      const moved = Math.hypot(event.x - press.event.x, event.y - press.event.y);
      if (moved < DRAG_FROM_PIXELS) return;
      press.dragging = true;
      this.flush();
      if (!press.held) {
        this.#send({ action: "mouse_move", coordinate: press.at }, { action: "left_mouse_down" });
      }
    }
    if (press?.held || this.#click || event.timeStamp - this.#movedAt < MOVE_EVERY_MS) return;
    this.#movedAt = event.timeStamp;
    this.#sender.send([{ action: "mouse_move", coordinate: this.#monitor.pointAt(event) }], !press);
  }

  /** @param {PointerEvent} event */
  #up(event) {
    const press = this.#press;
    if (!press || event.button !== 0) return;
    this.#press = null;
    const { at, held } = press;
    const coordinate = this.#monitor.pointAt(event);
    if (!press.dragging) this.#countClick(at, held);
    // No key is ever left down, so a drag that holds one is sent whole.
    else if (held)
      this.#send({ action: "left_click_drag", start_coordinate: at, coordinate, text: held });
    else this.#send({ action: "mouse_move", coordinate }, { action: "left_mouse_up" });
  }

  /**
   * @param {Point} at
   * @param {string} held
   */
  #countClick(at, held) {
    const last = this.#click;
    if (last && Math.hypot(at[0] - last.at[0], at[1] - last.at[1]) > 3 * DRAG_FROM_PIXELS)
      this.flush();
    this.#click ??= { at, held, times: 0 };
    this.#click.times += 1;
    if (this.#click.times === CLICKS.length) this.flush();
    else this.#clickTimer = setTimeout(() => this.flush(), DOUBLE_CLICK_MS);
  }

  /** @param {WheelEvent} event */
  #scroll(event) {
    event.preventDefault();
    const sideways = Math.abs(event.deltaX) > Math.abs(event.deltaY);
    const unit = event.deltaMode === WheelEvent.DOM_DELTA_PIXEL ? 1 : PIXELS_A_NOTCH / 3;
    this.#wheel += (sideways ? event.deltaX : event.deltaY) * unit;
    const notches = Math.trunc(this.#wheel / PIXELS_A_NOTCH);
    if (!notches) return;
    this.#wheel -= notches * PIXELS_A_NOTCH;
    this.flush();
    const [back, forth] = sideways
      ? /** @type {const} */ (["left", "right"])
      : /** @type {const} */ (["up", "down"]);
    this.#send({
      action: "scroll",
      scroll_direction: notches < 0 ? back : forth,
      scroll_amount: Math.min(30, Math.abs(notches)),
      coordinate: this.#monitor.pointAt(event),
      text: modifiersOf(event) || null,
    });
  }
}
