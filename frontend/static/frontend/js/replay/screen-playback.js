/** Shows the screen at a point of the timeline, and plays the motion that follows it. */

import { fetchScreen } from "../shared/monitor.js";
import { isSaved, request } from "../shared/page.js";
import { decode, readPackets } from "../shared/screen-packets.js";

/** @import {Monitor} from "../shared/monitor.js" */
/** @import {TimelinePoint} from "../shared/timeline-points.js" */

/** Each is about 8 MB once decoded. */
const KEPT_SCREENS = 10;
const LONGEST_STILL_MS = 600;

export class ScreenPlayback {
  #monitor;
  /** @type {Map<string, Promise<ImageBitmap | null>>} Least recently used first. */
  #screens = new Map();
  /** @type {TimelinePoint | undefined} */
  #wanted;
  #showing = Promise.resolve();

  /** @param {Monitor} monitor */
  constructor(monitor) {
    this.#monitor = monitor;
  }

  /**
   * One screen loads at a time, and points that were scrubbed past meanwhile are skipped.
   * @param {TimelinePoint} point
   * @param {TimelinePoint} [next] Loaded ahead.
   */
  show(point, next) {
    this.#wanted = point;
    return (this.#showing = this.#showing.then(async () => {
      if (point !== this.#wanted) return;
      const bitmap = point.screen && (await this.#load(point.screen));
      if (bitmap) this.#monitor.show(bitmap);
      else if (point.screen && isSaved)
        this.#monitor.explain("This file does not hold the screen.");
      else if (point.screen)
        this.#monitor.explain(
          "This screen could not be loaded. Check your connection and sign-in.",
        );
      else this.#monitor.explain("No screen was recorded.");
      this.#monitor.mark((point.call?.started ?? point.call?.screened) && point.call);
      this.#monitor.annotate(point.box);
      if (next?.screen && point === this.#wanted) void this.#load(next.screen);
    }));
  }

  /**
   * @param {TimelinePoint} point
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
