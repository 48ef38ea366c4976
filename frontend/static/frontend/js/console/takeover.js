/** The rater at the desktop. Keys go as whole chords, so none can be left down. */

import { byId, find } from "../shared/dom.js";
import { chordOf, isComposing } from "../shared/key-chords.js";
import { openView } from "../shared/tabs.js";
import { showRefusal } from "./notices.js";
import { Mouse, modifiersOf } from "./takeover-mouse.js";

/** @import {Monitor} from "../shared/monitor.js" */
/** @import {InputSender} from "./input-sender.js" */

const LONGEST_PASTE = 20_000;
/** Word writes a soft line break as U+000B, and a page break as U+000C. */
const LINE_ENDS = /\r\n|[\r\v\f\x85]/g;
const NOT_KEYS = /^(Shift|Control|Alt|AltGraph|Meta|CapsLock|Dead|Process|Unidentified)$/;

export class Takeover {
  /** Keys reach the desktop only while this has the focus. It also takes an input method's text. */
  #keyboard = find("keyboard", HTMLTextAreaElement);
  #copiedOnDesktop = false;
  #pasteChord = "ctrl+v";
  #mouse;
  #isBaseline = false;
  #sender;

  /**
   * @param {Monitor} monitor
   * @param {InputSender} sender
   */
  constructor(monitor, sender) {
    this.#sender = sender;
    this.#mouse = new Mouse(monitor, sender);
    byId("frame").addEventListener("pointerdown", () => this.active && this.#keyboard.focus());
    this.#keyboard.addEventListener("keydown", (event) => this.#onKey(event));
    this.#keyboard.addEventListener("input", (event) => {
      if (!(event instanceof InputEvent && event.isComposing)) this.#typeWhatCame();
    });
    this.#keyboard.addEventListener("compositionend", () => this.#typeWhatCame());
    this.#keyboard.addEventListener("paste", (event) => this.#onPaste(event));
    this.#keyboard.addEventListener("blur", () => {
      this.#copiedOnDesktop = false;
      this.letGo();
    });
  }

  get active() {
    return byId("frame").dataset.mode === "driving";
  }

  letGo() {
    if (this.active) this.#mouse.release();
  }

  /**
   * @param {boolean} driving Offline too, or keys meant for the desktop would fire our shortcuts.
   * @param {boolean} isBaseline
   */
  show(driving, isBaseline) {
    this.#isBaseline = isBaseline;
    if (driving === this.active) return;
    this.#keyboard.hidden = !driving;
    if (!driving) return void delete byId("frame").dataset.mode;
    byId("frame").dataset.mode = "driving";
    openView("screen");
    this.#keyboard.focus();
  }

  /** @param {KeyboardEvent} event */
  #onKey(event) {
    // In a baseline there is no one to hand back to, and a menu's key must not end the task.
    if (chordOf(event) === "Alt+T" && !event.shiftKey && !this.#isBaseline) return;
    event.stopPropagation();
    const { key, code, shiftKey } = event;
    if (isComposing(event) || NOT_KEYS.test(key)) return;
    if (key === "Escape" && shiftKey) {
      event.preventDefault();
      return byId(byId("composer").hidden ? "hand_back" : "message").focus();
    }
    const held = modifiersOf(event);
    const isCharacter = [...key].length === 1;
    if (isCharacter && (!/ctrl|alt/.test(held) || event.getModifierState("AltGraph"))) return;
    // By its place, where the layout has no Latin letter there.
    const name = isCharacter && key > "~" && /^Key/.test(code) ? code.slice(3) : key;
    const chord = [held, name === " " ? "space" : name].filter(Boolean).join("+").toLowerCase();
    if (/^ctrl\+(shift\+)?v$/.test(chord) && !this.#copiedOnDesktop) {
      this.#pasteChord = chord;
      return;
    }
    this.#copiedOnDesktop ||= /^ctrl\+(shift\+)?[cx]$/.test(chord);
    event.preventDefault();
    this.#send(chord === "enter" ? { action: "type", text: "\n" } : { action: "key", text: chord });
  }

  /** @param {ClipboardEvent} event */
  #onPaste(event) {
    event.preventDefault();
    const text = event.clipboardData?.getData("text/plain").replace(LINE_ENDS, "\n");
    if (!text) this.#send({ action: "key", text: this.#pasteChord });
    else if (text.length <= LONGEST_PASTE) this.#send({ action: "type", text });
    else showRefusal("Not pasted. A paste holds at most 20,000 characters.");
  }

  #typeWhatCame() {
    const text = this.#keyboard.value;
    this.#keyboard.value = "";
    if (text) this.#send({ action: "type", text });
  }

  /** @param {Action} action */
  #send(action) {
    this.#mouse.flush();
    this.#sender.send([action]);
  }
}
