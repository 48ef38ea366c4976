/** The one place where the rater writes to the agent, and delivers the next phase. */

import { byId, find, setText } from "../shared/dom.js";
import { number } from "../shared/formatting.js";
import { draftScope } from "../shared/page.js";
import { isComposing } from "../shared/key-chords.js";
import { load, save } from "../shared/storage.js";

const KEY = `composer:${draftScope}`;

/** @type {Record<HoldReason, string>} */
const PLACEHOLDERS = {
  question: "Answer the agent…",
  done: "Ask for a change…",
  fail: "Tell the agent how to go on…",
  trigger: "Write to the agent…",
  interrupted: "Tell the agent what to change…",
  paused: "Write to the agent…",
  approval: "Or say what to do instead…",
};

export class Composer {
  #box = find("message", HTMLTextAreaElement);
  #advance = find("advance", HTMLInputElement);
  #longest = Number(this.#box.dataset.longest);
  /** @type {Status | undefined} */
  #status;
  /** The hold for which the choice to move on was last given its default. */
  #offeredAt;
  /** What has been taken back, so that several messages keep their order. */
  #returned = "";
  #delivering = false;
  #unreachable = false;
  #send;

  /** @param {(text: string, advance: boolean) => void} send */
  constructor(send) {
    this.#send = send;
    const draft = load(KEY, { text: "", advance: false, offeredAt: 0 });
    this.#box.value = draft.text;
    this.#advance.checked = draft.advance;
    this.#offeredAt = draft.offeredAt;
    byId("composer").addEventListener("input", () => this.#changed());
    byId("composer").addEventListener("submit", (event) => {
      event.preventDefault();
      this.#submit();
    });
    this.#box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" || event.shiftKey || isComposing(event)) return;
      event.preventDefault();
      this.#submit();
    });
    byId("send-line").addEventListener("click", () => {
      send(this.#nextLine() ?? "", true);
      this.focus();
    });
    byId("edit-line").addEventListener("click", () => {
      this.#advance.checked = true;
      this.#write(this.#box.value, this.#nextLine() ?? "");
      this.focus();
    });
  }

  /** @returns {{text: string, advance: boolean}} What is written, which leaves the composer. */
  take() {
    const text = this.#box.value.trim();
    const advance = text !== "" && this.#nextLine() !== undefined && this.#advance.checked;
    this.#advance.checked = false;
    this.#returned = "";
    this.#write();
    return { text, advance };
  }

  focus() {
    this.#box.focus();
  }

  /** @param {Pick<Command, "text" | "advance">} refused It goes before what was typed since. */
  takeBack({ text = "", advance = false }) {
    if (!text) return;
    const earlier = this.#box.value.startsWith(this.#returned) ? this.#returned : "";
    this.#returned = earlier ? `${earlier}\n${text}` : text;
    this.#advance.checked = advance;
    this.#write(this.#returned, this.#box.value.slice(earlier.length).replace(/^\n/, ""));
  }

  /**
   * @param {Status} status
   * @param {boolean} delivering A message that moves on is already on its way.
   * @param {boolean} unreachable
   */
  show(status, delivering, unreachable) {
    const newHold = status.hold && status.hold.seq !== this.#status?.hold?.seq;
    this.#status = status;
    this.#delivering = delivering;
    this.#unreachable = unreachable;
    if (status.hold?.phase_due && status.hold.seq !== this.#offeredAt) {
      this.#offeredAt = status.hold.seq;
      // Words begun before the phase was revealed were not meant to deliver it.
      this.#advance.checked = this.#box.value.trim() === "";
    }
    this.#draw();
    const busy = document.activeElement?.closest("dialog") || getSelection()?.type === "Range";
    const elsewhere = status.driving || status.hold?.reason === "approval";
    if (newHold && status.drives && !busy && !elsewhere) this.focus();
  }

  #nextLine() {
    const brief = this.#status?.brief;
    return brief?.phase && !this.#delivering ? brief.phases[brief.phase] : undefined;
  }

  #excess() {
    return [...this.#box.value.trim()].length - this.#longest;
  }

  #maySend() {
    const allowed = this.#status?.allowed.some(
      (kind) => kind === "message" || kind === "hand_back",
    );
    return Boolean(allowed) && this.#box.value.trim() !== "" && this.#excess() <= 0;
  }

  #submit() {
    if (!this.#maySend()) return;
    const { text, advance } = this.take();
    this.#send(text, advance);
    this.focus();
  }

  /** @param {string[]} parts */
  #write(...parts) {
    this.#box.value = parts.filter((part) => part.trim()).join("\n");
    this.#changed();
  }

  #changed() {
    const text = this.#box.value;
    save(KEY, text ? { text, advance: this.#advance.checked, offeredAt: this.#offeredAt } : null);
    this.#draw();
  }

  #draw() {
    const status = this.#status;
    if (!status) return;
    const over = status.stage === "checking" || status.stage === "ended";
    // Words that were never sent stay in sight, to be copied.
    byId("composer").hidden =
      !status.drives || status.agent.human || (over && this.#box.value === "");
    byId("composer").toggleAttribute("data-over", over);
    this.#drawNextPhase(status, over ? undefined : this.#nextLine());
    const interrupts = status.allowed.includes("message")
      ? "Type to interrupt the agent…"
      : "Draft a message…";
    this.#box.placeholder = status.hold ? PLACEHOLDERS[status.hold.reason] : interrupts;
    if (status.driving) this.#box.placeholder = "A note to hand back with…";
    find("point", HTMLButtonElement).disabled = !status.allowed.includes("message");
    find("send", HTMLButtonElement).disabled = !this.#maySend();
    byId("composer-hint").dataset.tone = this.#excess() > 0 ? "bad" : "quiet";
    setText(
      byId("composer-hint"),
      over ? "The work ended before this was sent." : this.#hint(status),
    );
  }

  /**
   * @param {Status} status
   * @param {string | undefined} line
   */
  #drawNextPhase({ brief, hold, may_keep_phase, allowed }, line) {
    byId("next-phase").hidden = byId("advance-choice").hidden = line === undefined;
    if (line === undefined) return;
    const phase = brief.phase + 1;
    const state = hold?.phase_due ? "is due" : "is ready";
    setText(byId("next-phase-title"), `Phase ${phase} ${state}`);
    setText(byId("scripted-line"), line);
    find("send-line", HTMLButtonElement).disabled = !allowed.includes("message");
    const forced = may_keep_phase ? "" : " (benchmark rules)";
    setText(byId("advance-label"), `My message moves on to phase ${phase}${forced}`);
    this.#advance.disabled = !may_keep_phase;
    this.#advance.checked ||= !may_keep_phase;
  }

  /** @param {Status} status */
  #hint({ allowed, stage, agent, hold, brief, driving }) {
    if (this.#excess() > 0) {
      return `Too long by ${number(this.#excess())}: a message holds ${number(this.#longest)} characters.`;
    }
    if (this.#unreachable) return "Nothing can be sent now. Your draft stays in this browser.";
    if (stage !== "working" || !brief.phase) return "You can send once the agent has started.";
    if (driving) return "Enter hands back. The agent is also told what you did.";
    if (!allowed.includes("message"))
      return "Benchmark rules: you speak only when the agent waits.";
    if (agent.scripted) return "Enter sends. A scripted agent does not read replies.";
    return hold
      ? "Enter sends. Shift+Enter starts a new line."
      : "Enter sends, and interrupts the agent.";
  }
}
