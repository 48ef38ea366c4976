/** One side of a comparison: its screen, its conversation and its timeline. */

import { renderEntry } from "../shared/conversation-entries.js";
import { ConversationLog } from "../shared/conversation-log.js";
import { byId, el, find, setText } from "../shared/dom.js";
import { shapesAround, shapesFor } from "../shared/overlay.js";
import { isSignedOut, request, sessionUrl, signInLink } from "../shared/page.js";
import { timelinePoints } from "../shared/timeline-points.js";

/** @import {TimelinePoint} from "../shared/timeline-points.js" */

const ONLOOKER = /** @type {Status} */ ({ drives: false, blind: true, agent: { scripted: false } });

export class ComparisonSide {
  #log = new ConversationLog();
  /** @type {TimelinePoint[]} */
  #points = [];
  #index = 0;
  #radius = 0;
  #name;
  #scrubber;
  #image;

  /** @param {"a" | "b"} name */
  constructor(name) {
    this.#name = name;
    this.element = byId(name);
    this.#scrubber = find(`${name}-scrubber`, HTMLInputElement);
    this.#image = find(`${name}-screen`, HTMLImageElement);
    this.#scrubber.addEventListener("input", () => this.seek(this.#scrubber.valueAsNumber));
    this.#part("back").addEventListener("click", () => this.move(-1));
    this.#part("forward").addEventListener("click", () => this.move(1));
    this.#part("zoom").addEventListener("click", () => this.enlarge());
    this.#part("entries").addEventListener("click", ({ target }) => this.#choose(target));
    this.#image.addEventListener("click", () => this.enlarge());
    this.#image.addEventListener("load", () => this.#explain());
    this.#image.addEventListener("error", () => this.#explain("This screen could not be loaded."));
  }

  async load() {
    const response = await request(`${this.#name}/trace/`);
    const trace = response?.ok ? await response.json().catch(() => null) : null;
    if (!trace) {
      const again = el("a", { href: location.href }, "Try again");
      return this.#explain("It could not be loaded.", isSignedOut(response) ? signInLink() : again);
    }
    for (const event of trace.events) this.#log.add(event);
    this.#points = timelinePoints(this.#log, "");
    const { width, height } = trace.screen;
    this.#radius = width / 72;
    this.#overlay.setAttribute("viewBox", `0 0 ${width} ${height}`);
    this.#part("entries").append(...this.#log.entries.map((it) => renderEntry(it, ONLOOKER)));
    this.#scrubber.max = String(Math.max(0, this.#points.length - 1));
    this.seek(Infinity);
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
    const last = this.#points.length - 1;
    this.#index = Math.max(0, Math.min(last, index));
    const point = this.#points[this.#index];
    if (!point) return this.#explain("Nothing was recorded.");
    const steps = this.#log.latestStep?.step ?? 0;
    const place = this.#index === last ? "The end" : `Step ${point.step} of ${steps}`;
    setText(this.#part("place"), this.#index === 0 ? "The start" : place);
    this.#scrubber.valueAsNumber = this.#index;
    this.#scrubber.ariaValueText = `${place}. ${point.caption}`;
    const screen = this.#index === last ? this.#log.observations.at(-1) : point.screen;
    if (screen) this.#image.src = sessionUrl(`${this.#name}/screens/${screen.seq}/`);
    else this.#explain("No screen was recorded.");
    this.#overlay.replaceChildren(
      ...(point.call?.started ? shapesFor(point.call, this.#radius) : []),
      ...(point.box ? shapesAround(point.box, this.#radius) : []),
    );
    this.#highlight(point.entry);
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
      const href = sessionUrl(`${this.#name}/files/${entry.event.seq}/${file}/`);
      el("a", { href, download: "" }).click();
    } else if (entry && getSelection()?.isCollapsed) {
      this.seek(this.#points.findIndex((point) => point.entry >= index));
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
