/** Puts moments on the monitor, and plays the motion between them. */

import { fetchScreen } from "../shared/monitor.js";
import { decode, readPackets } from "../shared/packets.js";
import { isSaved, request } from "../shared/page.js";

/** @import {Monitor} from "../shared/monitor.js" */
/** @import {Moment} from "./moments.js" */

/** Each is about 8 MB once decoded. */
const KEPT_SCREENS = 10;
const LONGEST_STILL_MS = 600;

export class Projector {
  #monitor;
  /** @type {Map<string, Promise<ImageBitmap | null>>} Least recently used first. */
  #screens = new Map();
  /** @type {Moment | undefined} */
  #wanted;
  #showing = Promise.resolve();

  /** @param {Monitor} monitor */
  constructor(monitor) {
    this.#monitor = monitor;
  }

  /**
   * One screen loads at a time, and moments that were scrubbed past meanwhile are skipped.
   * @param {Moment} moment
   * @param {Moment} [next] Loaded ahead.
   */
  show(moment, next) {
    this.#wanted = moment;
    return (this.#showing = this.#showing.then(async () => {
      if (moment !== this.#wanted) return;
      const bitmap = moment.screen && (await this.#load(moment.screen));
      if (bitmap) this.#monitor.show(bitmap);
      else if (moment.screen && isSaved)
        this.#monitor.explain("This file does not hold the screen.");
      else if (moment.screen)
        this.#monitor.explain(
          "This screen could not be loaded. Check your connection and sign-in.",
        );
      else this.#monitor.explain("No screen was recorded.");
      this.#monitor.mark((moment.call?.started ?? moment.call?.screened) && moment.call);
      this.#monitor.annotate(moment.box);
      if (next?.screen && moment === this.#wanted) void this.#load(next.screen);
    }));
  }

  /**
   * @param {Moment} moment
   * @param {(milliseconds: number) => Promise<boolean>} wait False once playing has stopped.
   */
  async playMotion({ result }, wait) {
    const response = result?.motion ? await request(`motion/${result.seq}/`) : null;
    if (!response?.ok) return;
    try {
      let time = 0;
      for (const packet of readPackets(await response.arrayBuffer())) {
        const patches = await decode(packet);
        if (!(await wait(Math.min(LONGEST_STILL_MS, packet.milliseconds - time)))) return;
        this.#monitor.paint(patches);
        time = packet.milliseconds;
      }
      await wait(200);
    } catch {
      // The next observation shows where a damaged clip would have led.
    }
  }

  /** @param {ScreenObserved} observation */
  async #load(observation) {
    const { image } = observation;
    const loading = this.#screens.get(image) ?? fetchScreen(observation);
    this.#screens.delete(image);
    this.#screens.set(image, loading);
    for (const [name, old] of [...this.#screens].slice(0, -KEPT_SCREENS)) {
      this.#screens.delete(name);
      void old.then((bitmap) => bitmap?.close());
    }
    const bitmap = await loading;
    if (!bitmap) this.#screens.delete(image);
    return bitmap;
  }
}
