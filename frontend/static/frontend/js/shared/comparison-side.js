/** One side of a comparison: its screen, its conversation and its timeline. */

import { renderEntry } from "./conversation-entries.js";
import { ConversationLog } from "./conversation-log.js";
import { byId, el, find, setText } from "./dom.js";
import { shapesAround, shapesFor } from "./overlay.js";
import { isSignedOut, request, sessionUrl, signInLink } from "./page.js";
import { timelinePoints } from "./timeline-points.js";

/** @import {TimelinePoint} from "./timeline-points.js" */

const ONLOOKER = /** @type {Status} */ ({ drives: false, blind: true, agent: { scripted: false } });

export class ComparisonSide {
  #log = new ConversationLog();
  /** @type {TimelinePoint[]} */
  #points = [];
  #index = 0;
  #radius = 0;
  #isLoaded = false;
  #name;
  #path;
  #scrubber;
  #image;
  /** What its own buttons and the arrow keys do. A page may have them move both sides. */
  step = (/** @type {number} */ by) => this.move(by);
  /** Likewise its scrubber, its conversation and the keys for the start and the end. */
  goTo = (/** @type {number} */ index) => this.seek(index);
  onShown = () => {};

  /** @param {"a" | "b"} name */
  constructor(name) {
    this.#name = name;
    this.element = byId(name);
    this.#path = this.element.dataset.path;
    this.#scrubber = find(`${name}-scrubber`, HTMLInputElement);
    this.#image = find(`${name}-screen`, HTMLImageElement);
    this.#scrubber.addEventListener("input", () => this.goTo(this.#scrubber.valueAsNumber));
    this.#part("back").addEventListener("click", () => this.step(-1));
    this.#part("forward").addEventListener("click", () => this.step(1));
    this.#part("zoom").addEventListener("click", () => this.enlarge());
    this.#part("entries").addEventListener("click", ({ target }) => this.#choose(target));
    this.#image.addEventListener("click", () => this.enlarge());
    this.#image.addEventListener("load", () => this.#explain());
    this.#image.addEventListener("error", () => this.#explain("This screen could not be loaded."));
  }

  /** @returns {Promise<Status | undefined>} A blind comparison's side has none. */
  async load() {
    const response = await request(`${this.#path}trace/`);
    const trace = response?.ok ? await response.json().catch(() => null) : null;
    if (!trace) {
      const again = el("a", { href: location.href }, "Try again");
      this.#explain("It could not be loaded.", isSignedOut(response) ? signInLink() : again);
      return undefined;
    }
    for (const event of trace.events) this.#log.add(event);
    this.#points = timelinePoints(this.#log, "");
    const { width, height } = (trace.status ?? trace).screen;
    this.#radius = width / 72;
    this.#overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const status = trace.status ?? ONLOOKER;
    this.#part("entries").append(...this.#log.entries.map((it) => renderEntry(it, status)));
    this.#scrubber.max = String(this.last);
    this.#isLoaded = true;
    return trace.status;
  }

  get index() {
    return this.#index;
  }

  get last() {
    return Math.max(0, this.#points.length - 1);
  }

  get point() {
    return this.#points[this.#index];
  }

  /** @param {number | null} seq The point that shows this event, or with none, the last. */
  indexOf(seq) {
    const found = seq === null ? -1 : this.#points.findIndex((point) => point.seq >= seq);
    return found < 0 ? this.last : found;
  }

  /** @param {number} index The entry of the conversation that this point belongs to. */
  entryAt(index) {
    return this.#part("entries").children[this.#points[index]?.entry ?? -1];
  }

  focus() {
    this.#scrubber.focus();
  }

  /** @param {number} by */
  move(by) {
    this.seek(this.#index + by);
  }

  /** @param {number} index */
  seek(index) {
    if (!this.#isLoaded) return;
    const { last } = this;
    this.#index = Math.max(0, Math.min(last, index));
    const point = this.#points[this.#index];
    if (!point) return this.#explain("Nothing was recorded.");
    const steps = this.#log.latestStep?.step ?? 0;
    const place = this.#index === last ? "The end" : `Step ${point.step} of ${steps}`;
    setText(this.#part("place"), this.#index === 0 ? "The start" : place);
    this.#scrubber.valueAsNumber = this.#index;
    this.#scrubber.ariaValueText = `${place}. ${point.caption}`;
    const screen = this.#index === last ? this.#log.observations.at(-1) : point.screen;
    if (screen) this.#image.src = sessionUrl(`${this.#path}screens/${screen.seq}/`);
    else this.#explain("No screen was recorded.");
    this.#overlay.replaceChildren(
      ...(point.call?.started ? shapesFor(point.call, this.#radius) : []),
      ...(point.box ? shapesAround(point.box, this.#radius) : []),
    );
    this.#highlight(point.entry);
    this.onShown();
  }

  enlarge() {
    if (this.#image.hidden) return;
    find("enlarged-screen", HTMLImageElement).src = this.#image.src;
    const heading = `${this.#name.toUpperCase()}: ${this.#part("place").textContent}`;
    setText(byId("enlarged-heading"), heading);
    find("enlarged", HTMLDialogElement).showModal();
  }

  /** @param {number} index */
  #highlight(index) {
    const list = this.#part("entries");
    list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const entry = list.children[index];
    if (!(entry instanceof HTMLElement)) return;
    entry.setAttribute("aria-current", "step");
    const scroller = this.#part("conversation");
    const spare = Math.max(0, scroller.clientHeight - entry.offsetHeight);
    scroller.scrollTop = entry.offsetTop - spare / 2;
  }

  /** @param {EventTarget | null} target */
  #choose(target) {
    if (!(target instanceof Element) || target.closest(".unfold")) return;
    const index = [...this.#part("entries").children].findIndex((it) => it.contains(target));
    const entry = this.#log.entries[index];
    const path = target.closest("[data-file]")?.getAttribute("data-file");
    if (path && entry?.type === "files") {
      const file = entry.event.files.findIndex((each) => each.path === path);
      const href = sessionUrl(`${this.#path}files/${entry.event.seq}/${file}/`);
      el("a", { href, download: "" }).click();
    } else if (entry && getSelection()?.isCollapsed) {
      this.goTo(this.#points.findIndex((point) => point.entry >= index));
    }
  }

  /** @param {(string | Node)[]} words In the screen's place. None brings the screen back. */
  #explain(...words) {
    this.#part("placeholder").replaceChildren(...words);
    this.#part("placeholder").hidden = words.length === 0;
    this.#image.hidden = words.length > 0;
  }

  get #overlay() {
    return find(`${this.#name}-overlay`, SVGSVGElement);
  }

  /** @param {string} part */
  #part(part) {
    return byId(`${this.#name}-${part}`);
  }
}
