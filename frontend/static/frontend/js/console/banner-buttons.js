/** The banner's buttons. */

import { asksForRating } from "../rating/form.js";
import { byId, find, setText } from "../shared/dom.js";

/** @type {CommandKind[]} */
const KINDS = ["interrupt", "pause", "take_control", "hand_back", "give_up", "resume", "accept"];
/** Buttons take each other's places, and a click meant for one must not land on Accept. */
const SETTLE_MS = 500;

export class BannerButtons {
  #acceptShownAt = 0;

  /** @param {(kind: CommandKind) => void} send */
  constructor(send) {
    for (const kind of KINDS) byId(kind).addEventListener("click", () => send(kind));
  }

  /**
   * @param {Status} status
   * @param {Set<CommandKind>} pending
   */
  show(status, pending) {
    const accept = find("accept", HTMLButtonElement);
    if (accept.hidden) this.#acceptShownAt = Date.now();
    for (const kind of KINDS) {
      const button = find(kind, HTMLButtonElement);
      button.hidden =
        !status.allowed.includes(kind) || (kind === "interrupt" && status.hold !== null);
      button.disabled = pending.has(kind) || pending.has("stop");
    }
    const settling = this.#acceptShownAt + SETTLE_MS - Date.now();
    if (!accept.hidden && settling > 0) {
      accept.disabled = true;
      setTimeout(() => (accept.disabled = false), settling);
    }
    setText(byId("hand-back-label"), status.agent.human ? "Done" : "Hand back");
    const unrated = !status.end?.outcome && asksForRating(status);
    byId("next-session").hidden = !status.end || unrated;
  }
}

/**
 * Presses the first of these buttons that is on offer.
 * @param {string[]} ids
 */
export function press(...ids) {
  ids
    .map(byId)
    .find((button) => button.offsetParent !== null)
    ?.click();
}
