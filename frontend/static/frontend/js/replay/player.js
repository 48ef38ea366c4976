/** Where the replay stands, and its playing. */

/** @import {TimelinePoint} from "../shared/timeline-points.js" */
/** @import {ScreenPlayback} from "./screen-playback.js" */

const SHORTEST_MS = 700;
/** Waits for a model or a rater are cut down to this. */
const LONGEST_MS = 2000;

export class Player {
  index = 0;
  speed = 1;
  /** @type {symbol | null} */
  #run = null;
  #points;
  #playback;
  #onChange;

  /**
   * @param {TimelinePoint[]} points
   * @param {ScreenPlayback} playback
   * @param {() => void} onChange
   */
  constructor(points, playback, onChange) {
    this.#points = points;
    this.#playback = playback;
    this.#onChange = onChange;
  }

  get playing() {
    return this.#run !== null;
  }

  /** @param {number} index */
  seek(index) {
    this.#run = null;
    void this.#go(index);
  }

  /** @param {1 | -1} direction */
  seekMarker(direction) {
    let index = this.index + direction;
    while (this.#points[index] && !this.#points[index]?.marker) index += direction;
    this.seek(index);
  }

  toggle() {
    if (this.playing) this.seek(this.index);
    else void this.#play(this.index === this.#points.length - 1 ? 0 : this.index);
  }

  /** @param {number} index */
  async #go(index) {
    this.index = Math.max(0, Math.min(this.#points.length - 1, index));
    this.#onChange();
    const point = this.#points[this.index];
    if (point) await this.#playback.show(point, this.#points[this.index + 1]);
  }

  /** @param {number} from */
  async #play(from) {
    const run = (this.#run = Symbol());
    const wait = async (/** @type {number} */ milliseconds) => {
      await new Promise((resolve) => setTimeout(resolve, milliseconds / this.speed));
      return this.#run === run;
    };
    for (let index = from; this.#run === run; index += 1) {
      const [point, next] = [this.#points[index], this.#points[index + 1]];
      if (!point || !next) return this.seek(index);
      await this.#go(index);
      const gap = point.result?.motion ? 0 : (next.seconds - point.seconds) * 1000;
      const reading = point.call ? 0 : point.caption.length * 25;
      if (await wait(Math.min(LONGEST_MS, Math.max(SHORTEST_MS, gap, reading)))) {
        await this.#playback.playMotion(point, wait);
      }
    }
  }
}
