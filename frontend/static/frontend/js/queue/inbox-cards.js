/** The inbox's cards. Each is changed in place, so that focus and pictures stay put. */

import { byId, el, icon, setText } from "../shared/dom.js";
import { clock, counted } from "../shared/formatting.js";

/** @import {Item} from "./polling.js" */

const URGENT_SECONDS = 60;

class Card {
  #image = el("img", { alt: "", hidden: "" });
  #number = el("kbd", { "aria-hidden": "true" });
  #standing = el("span", { class: "badge dotted" });
  #left = el("span", { class: "time-left", role: "timer" });
  #link = el("a", { dir: "auto" });
  #quote = el("p", { class: "quote", dir: "auto" });
  #facts = el("p", { class: "hint" });
  /** @type {number | null} */
  #due = null;
  element = el(
    "li",
    { class: "card" },
    el("div", { class: "thumbnail" }, icon("screen"), this.#image, this.#number),
    el(
      "div",
      { class: "card-text" },
      el("div", { class: "row" }, this.#standing, this.#left),
      el("h3", {}, this.#link),
      this.#quote,
      this.#facts,
    ),
  );

  /**
   * @param {Item} item
   * @param {number} place From 1.
   */
  show(item, place) {
    this.element.dataset.tone = this.#standing.dataset.tone = item.needs_you ? "you" : "agent";
    this.#link.href = item.url;
    this.#image.hidden = !item.screen;
    if (item.screen && this.#image.getAttribute("src") !== item.screen) {
      this.#image.src = item.screen;
    }
    this.#number.hidden = place > 9;
    this.#quote.hidden = !item.quote;
    setText(this.#number, String(place));
    setText(this.#standing, item.standing);
    setText(this.#link, item.title);
    setText(this.#quote, item.quote);
    const facts = [item.study, item.steps && counted(item.steps, "step")];
    setText(this.#facts, facts.filter(Boolean).join(" · "));
    const due = item.seconds_left === null ? null : Date.now() + item.seconds_left * 1000;
    // Rounding on the server would otherwise make the seconds stutter.
    if (due === null || this.#due === null || Math.abs(due - this.#due) > 1500) this.#due = due;
    this.tick();
  }

  tick() {
    const seconds = this.#due === null ? Infinity : Math.max(0, (this.#due - Date.now()) / 1000);
    this.#left.toggleAttribute("data-urgent", seconds <= URGENT_SECONDS);
    setText(this.#left, this.#due === null ? "" : `${clock(seconds)} left`);
  }
}

/** @type {Map<string, Card>} */
let cards = new Map();

/** @param {Item[]} items */
export function showCards(items) {
  cards = new Map(items.map(({ url }) => [url, cards.get(url) ?? new Card()]));
  items.forEach((item, index) => cards.get(item.url)?.show(item, index + 1));
  const list = byId("cards");
  const wanted = [...cards.values()].map(({ element }) => element);
  if (wanted.length !== list.children.length || wanted.some((it, at) => list.children[at] !== it)) {
    const focused = document.activeElement;
    list.replaceChildren(...wanted);
    if (focused instanceof HTMLElement && list.contains(focused)) focused.focus();
  }
  byId("in-hand").hidden = items.length === 0;
}

setInterval(() => cards.forEach((card) => card.tick()), 500);
