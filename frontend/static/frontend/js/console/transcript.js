/** The live conversation: it follows the latest entry, unless the reader has scrolled away. */

import { speech } from "../shared/conversation-entries.js";
import { Conversation } from "../shared/conversation-list.js";
import { byId, whenChanged } from "../shared/dom.js";

/** @import {Entry} from "../shared/conversation-log.js" */

const NEAR_PIXELS = 30;

export class Transcript extends Conversation {
  #following = true;
  #top = 0;

  /**
   * @param {Entry[]} entries
   * @param {Status} status
   */
  constructor(entries, status) {
    super(entries, status);
    this.scroller.addEventListener("scroll", () => {
      const { scrollTop, scrollHeight, clientHeight } = this.scroller;
      if (scrollHeight - scrollTop - clientHeight < NEAR_PIXELS) this.#following = true;
      else if (scrollTop < this.#top) this.#following = false;
      this.#top = scrollTop;
      byId("to-latest").hidden = this.#following;
    });
    byId("to-latest").addEventListener("click", () => this.follow());
    byId("earlier").addEventListener("click", () => (this.#following = false));
    const resizes = new ResizeObserver(() => this.#keepUp());
    for (const id of ["conversation", "entries", "unsent"]) resizes.observe(byId(id));
  }

  /** @param {Iterable<Entry>} changed */
  update(changed) {
    for (const entry of changed) this.redraw(entry);
    this.showLatest(this.#following);
    this.#keepUp();
  }

  follow() {
    this.#following = true;
    this.#keepUp();
  }

  showUnsent = whenChanged((/** @type {{text: string, state: string}[]} */ messages) => {
    const bubbles = messages.map(({ text, state }) => speech("user", "You", state, text));
    for (const bubble of bubbles) bubble.classList.add("unsent");
    byId("unsent").replaceChildren(...bubbles);
  });

  #keepUp() {
    if (!this.#following) return;
    this.scroller.scrollTop = this.scroller.scrollHeight;
    this.#top = this.scroller.scrollTop;
  }
}
