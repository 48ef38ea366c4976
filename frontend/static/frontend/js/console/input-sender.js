/** A take-over's input, counted on its way out so that the worker can tell if any goes missing. */

import { showRefusal } from "./notices.js";
import { randomId } from "./random-id.js";

const OFFLINE = "Not sent. Keys and clicks made without a connection do not reach the desktop.";
const REPORT_EVERY_MS = 2000;
/** As `begins_gesture` in evaluations/protocol/input_grouping.py. */
const UNCOUNTED = ["mouse_move", "left_mouse_up"];

export class InputSender {
  connected = false;
  #sender = randomId();
  #sent = 0;
  #reportedAt = 0;
  #transmit;

  /** @param {(inputs: Action[], place: InputPlace) => void} transmit */
  constructor(transmit) {
    this.#transmit = transmit;
  }

  /**
   * @param {Action[]} actions
   * @param {boolean} [hover] The pointer moves with no button down.
   */
  send(actions, hover = false) {
    if (!this.connected) return void (hover || showRefusal(OFFLINE));
    this.#transmit(actions, { sender: this.#sender, after: this.#sent, hover });
    this.#sent += actions.filter(({ action }) => !UNCOUNTED.includes(action)).length;
  }

  /**
   * A loss shows by the count that follows it, and the rater may send nothing more.
   * @param {boolean} [now]
   */
  reportCount(now = false) {
    const due = now || performance.now() - this.#reportedAt > REPORT_EVERY_MS;
    if (!this.connected || !this.#sent || !due) return;
    this.#reportedAt = performance.now();
    this.send([]);
  }

  /** Each take-over counts from nothing. */
  restart() {
    if (!this.#sent) return;
    this.#sender = randomId();
    this.#sent = 0;
  }
}
