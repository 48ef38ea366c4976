/** Tells the server that the rater is here, so that the desktop is not put away, or is brought back. */

import { onSignOfLife } from "../shared/presence.js";

const EVERY_MS = 15_000;

export class PresencePing {
  #toldAt = -Infinity;
  /** Opening the page is a sign too. */
  #owed = !document.hidden;
  /** @type {Status | undefined} */
  #status;
  #tell;

  /** @param {() => void} tell */
  constructor(tell) {
    this.#tell = tell;
    onSignOfLife(() => this.#sign());
  }

  /** @param {Status} status */
  update(status) {
    if (status.parked && !this.#status?.parked) this.#toldAt = -Infinity;
    this.#status = status;
    if (this.#owed) this.#sign();
    this.#owed = false;
  }

  #sign() {
    const waits = this.#status?.drives && this.#status.hold;
    if (!waits || performance.now() - this.#toldAt < EVERY_MS) return;
    this.#toldAt = performance.now();
    this.#tell();
  }
}
