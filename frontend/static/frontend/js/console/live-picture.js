/** Keeps the monitor on the live picture, or on the last observation when there is none. */

import { byId, setText } from "../shared/dom.js";
import { fetchScreen } from "../shared/monitor.js";
import { decode, readPackets } from "../shared/screen-packets.js";

/** @import {Monitor} from "../shared/monitor.js" */

const MOST_UNDRAWN = 40;
/** The screen changed, by the trace, and no packet came within this time of it. */
const STALE_MS = 2000;

export class LivePicture {
  #monitor;
  #askForKeyframe;
  #live = false;
  #over = false;
  #blank = true;
  #drawing = Promise.resolve();
  #undrawn = 0;
  #lastPacketAt = 0;
  /** @type {ScreenObserved | undefined} */
  #observation;
  /** @type {ScreenObserved | undefined} The one that is on the monitor, or on its way there. */
  #shown;

  /**
   * @param {Monitor} monitor
   * @param {() => void} askForKeyframe
   */
  constructor(monitor, askForKeyframe) {
    this.#monitor = monitor;
    this.#askForKeyframe = askForKeyframe;
  }

  /** @param {ArrayBuffer} buffer */
  receive(buffer) {
    this.#lastPacketAt = performance.now();
    for (const packet of readPackets(buffer)) {
      if (this.#over || !(this.#live || packet.keyframe)) return;
      if (this.#undrawn >= MOST_UNDRAWN) return this.#resynchronise();
      this.#live = true;
      this.#shown = undefined;
      this.#undrawn += 1;
      this.#drawing = this.#drawing
        .then(async () => {
          const patches = await decode(packet);
          if (!this.#live) return;
          this.#monitor.paint(patches);
          this.#blank = false;
        })
        .catch(() => this.#resynchronise())
        .finally(() => (this.#undrawn -= 1));
    }
    this.#label();
  }

  disconnected() {
    this.#live = false;
    this.#label();
  }

  /**
   * @param {Status} status
   * @param {ScreenObserved | undefined} observation The latest.
   */
  update({ stage, screen, parked }, observation) {
    if (this.#live && this.#observation && observation?.image !== this.#observation.image) {
      const seenAt = performance.now();
      setTimeout(
        () => this.#lastPacketAt < seenAt - STALE_MS && this.#resynchronise(),
        STALE_MS / 2,
      );
    }
    this.#observation = observation;
    this.#over = stage === "checking" || stage === "ended";
    if (this.#over || parked) this.#live = false;
    if (this.#monitor.resize(screen)) {
      this.#shown = undefined;
      this.#resynchronise();
    }
    if (this.#blank && !observation) {
      const waiting =
        stage === "queued"
          ? "The desktop appears here once the session starts."
          : "Starting the desktop…";
      this.#monitor.explain(
        this.#over ? "The session ended before the agent saw a screen." : waiting,
      );
    }
    void this.#fallBack();
  }

  #resynchronise() {
    this.#live = false;
    this.#askForKeyframe();
    void this.#fallBack();
  }

  async #fallBack() {
    this.#label();
    const observation = this.#observation;
    if (this.#live || !observation || observation === this.#shown) return;
    this.#shown = observation;
    const bitmap = await fetchScreen(observation);
    if (this.#shown === observation) {
      if (bitmap) {
        this.#monitor.show(bitmap);
        this.#blank = false;
      } else {
        this.#shown = undefined;
        if (this.#blank) this.#monitor.explain("The screen could not be loaded. Trying again…");
      }
    }
    bitmap?.close();
    this.#label();
  }

  #label() {
    const still = this.#over ? "Screen when the work ended" : "Not live";
    setText(byId("source"), this.#live ? "Live" : this.#blank ? "" : still);
    byId("source").toggleAttribute("data-live", this.#live);
  }
}
