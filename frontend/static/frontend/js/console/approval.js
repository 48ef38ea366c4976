/** The action that waits for the rater's yes or no. */

import { byId, el, find, whenChanged } from "../shared/dom.js";
import { counted, describe } from "../shared/formatting.js";
import { targetLine } from "../shared/guardrail-text.js";
import { draftScope } from "../shared/page.js";
import { load, save } from "../shared/storage.js";

/** @import {CallState} from "../shared/conversation-log.js" */

/** One request can follow another in the same place, and a double click must not approve both. */
const SETTLE_MS = 500;
const KEY = `refusal:${draftScope}`;
const LONGEST_INLINE = 100;

const drawCalls = whenChanged((/** @type {CallState[]} */ [next, ...rest]) => {
  const part = next?.parts?.at(-1);
  const call = part ?? next;
  if (!call?.screened) return;
  const target = targetLine(call.screened.target);
  const { reasons, excerpts } = call.screened;
  const { line, whole } = phrase(call, excerpts.length === 0);
  // A match that began in an earlier action cannot be read in this one.
  const own = ("text" in call.action && call.action.text) || "";
  const matches = excerpts.filter(([, match]) => whole || !own.includes(match));
  byId("approval-body").replaceChildren(
    el("p", { class: "approval-action words" }, ...line),
    target ? el("p", { class: "words", dir: "auto" }, `Target: ${target}`) : "",
    ...reasons.map((reason) => el("p", { class: "hint words" }, reason)),
    ...matches.map(([before, match, after]) =>
      el("code", { class: "approval-text" }, before, el("mark", {}, match), after),
    ),
    whole,
    ...(part && next ? [el("p", {}, "Then: the rest of this code"), sourceOf(next)] : []),
    ...rest.flatMap((each) => {
      const later = phrase(each, false);
      return [el("p", { class: "words" }, "Then: ", ...later.line), later.whole];
    }),
  );
  byId("approval-body").scrollTop = 0;
});

/**
 * A long text goes below, where its start cannot push the reasons out of sight.
 * @param {CallState} call
 * @param {boolean} open
 */
function phrase(call, open) {
  const { words, literal = "" } = describe(call.action);
  if (call.action.action === "code") return { line: [words], whole: sourceOf(call) };
  if (literal.length <= LONGEST_INLINE) {
    return { line: [`${words} `, literal && el("code", {}, literal)], whole: "" };
  }
  const whole = el(
    "details",
    open ? { open: "" } : {},
    el("summary", {}, "The whole text"),
    el("code", { class: "approval-text" }, literal.replaceAll("↵", "↵\n")),
  );
  return { line: [`${words} ${counted([...literal].length, "character")}`], whole };
}

/** @param {CallState} call */
const sourceOf = ({ action }) =>
  el("code", { class: "approval-text" }, describe(action).literal ?? "");

export class Approval {
  #reason = find("refusal-reason", HTMLInputElement);
  #shownFor = 0;
  #settled = false;
  #answering = false;
  /** The request that the reason was written for. */
  #reasonFor;
  #onLeftOver;

  /**
   * @param {(kind: "approve" | "refuse", reason: string) => void} send
   * @param {(reason: string) => void} onLeftOver Its request went before it was sent.
   */
  constructor(send, onLeftOver) {
    this.#onLeftOver = onLeftOver;
    const draft = load(KEY, { text: "", seq: 0 });
    this.#reason.value = draft.text;
    this.#reasonFor = draft.seq;
    this.#reason.addEventListener("input", () => {
      const text = this.#reason.value;
      this.#reasonFor = this.#shownFor;
      save(KEY, text ? { text, seq: this.#reasonFor } : null);
    });
    byId("approve").addEventListener("click", () => {
      this.#takeReason();
      send("approve", "");
    });
    byId("approval").addEventListener("submit", (event) => {
      event.preventDefault();
      send("refuse", this.#takeReason());
    });
  }

  /**
   * @param {Status} status
   * @param {CallState[]} calls The latest step's.
   * @param {Set<CommandKind>} pending
   */
  show(status, calls, pending) {
    if (this.#reason.value && status.hold?.seq !== this.#reasonFor) {
      const reason = this.#takeReason();
      if (reason) this.#onLeftOver(reason);
    }
    const hold = status.allowed.includes("approve") ? status.hold : null;
    byId("approval").hidden = !hold;
    if (!hold) return;
    // A yes lets the rest of the step run, and a provider's warning is about all of it.
    drawCalls(calls.filter(({ finished }) => !finished));
    this.#answering = pending.has("approve") || pending.has("refuse");
    if (hold.seq !== this.#shownFor) this.#begin(hold.seq);
    this.#enable();
  }

  #takeReason() {
    const reason = this.#reason.value.trim();
    this.#reason.value = "";
    save(KEY, null);
    return reason;
  }

  /** @param {number} seq */
  #begin(seq) {
    this.#shownFor = seq;
    this.#settled = false;
    setTimeout(() => {
      this.#settled = this.#shownFor === seq;
      this.#enable();
    }, SETTLE_MS);
    // Someone in mid-sentence keeps their place.
    const writing = find("message", HTMLTextAreaElement).value !== "";
    if (!writing && !document.querySelector("dialog[open]")) this.#reason.focus();
  }

  #enable() {
    for (const id of ["approve", "refuse"]) {
      find(id, HTMLButtonElement).disabled = this.#answering || !this.#settled;
    }
  }
}
