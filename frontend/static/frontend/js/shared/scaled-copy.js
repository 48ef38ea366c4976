/** Left to CSS, a canvas shrinks by dropping pixels, which breaks small text up. */

/** A part is cut on this grid, with a margin, so that it shrinks just as it would in the whole. */
const GRID = 32;

export class ScaledCopy {
  #source;
  #copy;
  #part = document.createElement("canvas");
  /** @type {Box | null} */
  #stale = null;

  /**
   * @param {HTMLCanvasElement} source
   * @param {HTMLCanvasElement} copy
   */
  constructor(source, copy) {
    this.#source = source;
    this.#copy = copy;
  }

  /** @param {Box} box What has changed in the source. Shrinking all of it takes a frame's time. */
  refresh(box = this.#whole) {
    if (!this.#stale) requestAnimationFrame(() => this.#draw());
    const [left, top, right, bottom] = this.#stale ?? box;
    this.#stale = [
      Math.min(left, box[0]),
      Math.min(top, box[1]),
      Math.max(right, box[2]),
      Math.max(bottom, box[3]),
    ];
  }

  /** @returns {Box} */
  get #whole() {
    return [0, 0, this.#source.width, this.#source.height];
  }

  #draw() {
    const [source, copy] = [this.#source, this.#copy];
    let stale = this.#stale ?? this.#whole;
    this.#stale = null;
    // Behind another tab it has no size, and is drawn when it gets one again.
    if (copy.clientWidth === 0) return;
    const width = Math.min(source.width, Math.round(copy.clientWidth * devicePixelRatio));
    const height = Math.round((width * source.height) / source.width);
    const isNew = copy.width !== width || copy.height !== height;
    if (isNew) Object.assign(copy, { width, height });
    // A browser shrinks by halves. Where those are uneven, a part would not fit the rest.
    if (isNew || source.width % 4 || source.height % 4) stale = this.#whole;
    const context = copy.getContext("2d", { alpha: false });
    if (!context) return;
    const [across, down] = [width / source.width, height / source.height];
    const [left, top, right, bottom] = this.#widened(stale, 1);
    // Pictures of a larger screen can come before the news of its size.
    if (right <= left || bottom <= top) return;
    const [x, y] = [Math.floor(left * across), Math.floor(top * down)];
    context.save();
    context.beginPath();
    context.rect(x, y, Math.ceil(right * across) - x, Math.ceil(bottom * down) - y);
    context.clip();
    context.scale(across, down);
    context.imageSmoothingQuality = "high";
    const cut = this.#widened(stale, 2);
    context.drawImage(this.#cutOut(cut), cut[0], cut[1]);
    context.restore();
  }

  /**
   * @param {Box} box
   * @param {number} cells
   * @returns {Box}
   */
  #widened([left, top, right, bottom], cells) {
    const before = (/** @type {number} */ at) =>
      Math.max(0, (Math.floor(at / GRID) - cells) * GRID);
    const after = (/** @type {number} */ at) => (Math.ceil(at / GRID) + cells) * GRID;
    const { width, height } = this.#source;
    return [
      before(left),
      before(top),
      Math.min(width, after(right)),
      Math.min(height, after(bottom)),
    ];
  }

  /** @param {Box} box */
  #cutOut([left, top, right, bottom]) {
    const [width, height] = [right - left, bottom - top];
    if (width >= this.#source.width && height >= this.#source.height) return this.#source;
    Object.assign(this.#part, { width, height });
    this.#part.getContext("2d", { alpha: false })?.drawImage(this.#source, -left, -top);
    return this.#part;
  }
}
