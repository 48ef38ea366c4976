/** The conversation's list. Only a stretch of it is in the page, however long the trace. */

import { renderEntry } from "./conversation-entries.js";
import { byId } from "./dom.js";
import { number } from "./formatting.js";

/** @import {Entry} from "./conversation-log.js" */

const STRETCH = 150;
/** While someone scrubs, only this many entries either side are drawn. The rest follow. */
const GLIMPSE = 7;
const REST_MS = 250;

export class Conversation {
  /** @type {(element: HTMLElement, entry: Entry) => void} Adds to each entry as it is drawn. */
  static decorate = () => {};
  scroller = byId("conversation");
  #list = byId("entries");
  #from = 0;
  #to = 0;
  #restTimer = 0;
  /** @type {Map<Entry, HTMLElement>} */
  #elements = new Map();
  #entries;

  /**
   * @param {Entry[]} entries May grow.
   * @param {Status} status
   */
  constructor(entries, status) {
    this.#entries = entries;
    this.status = status;
    byId("earlier").addEventListener("click", () =>
      this.#showInPlace(this.#from - STRETCH, this.#to, this.#from),
    );
    byId("later").addEventListener("click", () => this.#show(this.#from, this.#to + STRETCH));
  }

  /** @param {boolean} dropOld False while someone is reading further up. */
  showLatest(dropOld) {
    const end = this.#entries.length;
    this.#show(dropOld ? end - STRETCH : this.#from, end);
  }

  /** @param {Entry} entry */
  redraw(entry) {
    const old = this.#elements.get(entry);
    if (!old) return;
    const fresh = this.#render(entry);
    // The reasoning stays as it is, since someone may have unfolded it.
    const reasoning = old.querySelector(".reasoning");
    if (reasoning) fresh.querySelector(".reasoning")?.replaceWith(reasoning);
    old.replaceWith(fresh);
    this.#elements.set(entry, fresh);
  }

  /** @param {number} index */
  include(index) {
    if (index < this.#from) this.#showInPlace(index, this.#to, this.#from);
  }

  /** @param {number} index */
  highlight(index) {
    if (index < this.#from || index >= this.#to) this.#show(index - GLIMPSE, index + GLIMPSE);
    clearTimeout(this.#restTimer);
    this.#restTimer = setTimeout(
      () => this.#showInPlace(index - STRETCH / 3, index + STRETCH / 3, index),
      REST_MS,
    );
    this.#list.querySelector("[aria-current]")?.removeAttribute("aria-current");
    const element = this.#list.children[index - this.#from];
    if (!(element instanceof HTMLElement)) return;
    element.setAttribute("aria-current", "step");
    const spare = Math.max(0, this.scroller.clientHeight - element.offsetHeight);
    const top = element.offsetTop - this.scroller.scrollTop;
    if (top < 0 || top > spare * 0.85) this.scroller.scrollTop = element.offsetTop - spare * 0.3;
  }

  /** @param {(index: number) => void} choose */
  onChoose(choose) {
    this.#list.addEventListener("click", ({ target }) => {
      if (!(target instanceof Element) || target.closest(".unfold, .correct, [data-label]")) return;
      const place = [...this.#list.children].findIndex((child) => child.contains(target));
      if (place >= 0 && getSelection()?.isCollapsed) choose(this.#from + place);
    });
  }

  /** @param {Entry} entry */
  #render(entry) {
    const element = renderEntry(entry, this.status);
    Conversation.decorate(element, entry);
    return element;
  }

  /**
   * @param {number} from
   * @param {number} to
   * @param {number} anchor The first visible entry from here on stays where it is on the screen.
   */
  #showInPlace(from, to, anchor) {
    const fixed = [...this.#list.children]
      .slice(anchor - this.#from)
      .find((each) => !each.hasAttribute("hidden"));
    const top = () => fixed?.getBoundingClientRect().top ?? 0;
    const before = top();
    this.#show(from, to);
    const moved = top() - before;
    this.scroller.scrollTop += moved;
  }

  /**
   * @param {number} from
   * @param {number} to
   */
  #show(from, to) {
    this.#from = Math.max(0, from);
    this.#to = Math.min(this.#entries.length, to);
    const wanted = new Set(this.#entries.slice(this.#from, this.#to));
    for (const [entry, element] of this.#elements) {
      if (wanted.has(entry)) continue;
      element.remove();
      this.#elements.delete(entry);
    }
    /** @type {HTMLElement | undefined} */
    let previous;
    for (const entry of wanted) {
      let element = this.#elements.get(entry);
      if (!element) {
        element = this.#render(entry);
        this.#elements.set(entry, element);
        if (previous) previous.after(element);
        else this.#list.prepend(element);
      }
      previous = element;
    }
    offer("earlier", this.#from);
    offer("later", this.#entries.length - this.#to);
  }
}

/**
 * @param {"earlier" | "later"} side
 * @param {number} count
 */
function offer(side, count) {
  byId(side).hidden = count === 0;
  byId(side).textContent = `Show ${side} (${number(count)})`;
}
