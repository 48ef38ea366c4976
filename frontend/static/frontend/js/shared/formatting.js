/** Outcomes, actions, numbers and times as text for people. */

import { END_REASONS } from "./end-reasons.js";

/** @type {Record<Outcome, {words: string, tone: Tone, icon: string}>} */
export const OUTCOMES = {
  passed: { words: "Passed", tone: "good", icon: "check" },
  failed: { words: "Failed", tone: "bad", icon: "cross" },
  error: { words: "Error", tone: "warning", icon: "warning" },
  cancelled: { words: "Cancelled", tone: "quiet", icon: "stop" },
};

/**
 * By the latest check. A pass that a rater helped with must not look like the agent's.
 * @param {Outcome} ended
 * @param {TrialStanding | null} meaning
 * @returns {(typeof OUTCOMES)[Outcome]}
 */
export function latestOutcome(ended, meaning) {
  const outcome = meaning?.outcome ?? ended;
  if (outcome !== "passed" || !meaning?.helped) return OUTCOMES[outcome];
  return { words: "Passed with help", tone: "warning", icon: "person" };
}

/** @type {Record<string, string>} */
const CLICKS = {
  left_click: "Click",
  right_click: "Right-click",
  middle_click: "Middle-click",
  double_click: "Double-click",
  triple_click: "Triple-click",
  left_mouse_down: "Press the mouse button",
  left_mouse_up: "Release the mouse button",
  middle_mouse_down: "Press the middle mouse button",
  middle_mouse_up: "Release the middle mouse button",
  right_mouse_down: "Press the right mouse button",
  right_mouse_up: "Release the right mouse button",
};

/** @param {string} name Such as "expertise_level". */
export const sentence = (name) => name.charAt(0).toUpperCase() + name.slice(1).replaceAll("_", " ");

/** @param {string} reason */
export const endReason = (reason) => END_REASONS[reason] ?? sentence(reason);

/** @param {Record<string, string>} facts What the backend recorded of the desktop. */
export function desktopLine({ image, acceleration }) {
  if (!acceleration) return image ? `The desktop is a sandbox, from the image ${image}.` : "";
  const slow = acceleration === "emulation" ? " It is emulated, so it is slow." : "";
  return `The desktop is a virtual machine, from the image ${image}.${slow}`;
}

/** @param {number} value */
export const number = (value) => value.toLocaleString("en");

/**
 * @param {number} count
 * @param {string} noun
 */
export const counted = (count, noun) => `${number(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} bytes */
export function byteSize(bytes) {
  if (bytes < 1000) return counted(bytes, "byte");
  const power = Math.min(3, Math.floor(Math.log10(bytes) / 3));
  return `${Number((bytes / 1000 ** power).toPrecision(3))} ${["kB", "MB", "GB"][power - 1]}`;
}

/** @param {string} path */
export const fileName = (path) => path.slice(path.lastIndexOf("/") + 1);

/** @param {number} seconds */
export function clock(seconds) {
  const whole = Math.max(0, Math.round(seconds));
  const [hours, minutes] = [Math.floor(whole / 3600), Math.floor(whole / 60) % 60];
  const two = (/** @type {number} */ value) => String(value).padStart(2, "0");
  return `${hours ? `${hours}:${two(minutes)}` : minutes}:${two(whole % 60)}`;
}

/** @param {string | null | undefined} chord */
export const keyNames = (chord) => (chord ?? "").split("+").map(sentence).join("+");

/**
 * @param {Action} action
 * @returns {{icon: string, words: string, literal?: string}} `literal` is typed text or keys.
 */
export function describe(action) {
  const { action: name, coordinate, text } = action;
  const point = coordinate?.join(", ");
  const place = (point ? ` at ${point}` : "") + (text ? ` with ${keyNames(text)}` : "");
  if (CLICKS[name]) return { icon: "pointer", words: CLICKS[name] + place };
  switch (name) {
    case "left_click_drag": {
      const held = text ? ` with ${keyNames(text)}` : "";
      const start = action.start_coordinate?.join(", ");
      return { icon: "pointer", words: `Drag from ${start} to ${point}${held}` };
    }
    case "mouse_move":
      return { icon: "pointer", words: `Move the pointer to ${point}` };
    case "scroll":
      return {
        icon: "scroll",
        words: `Scroll ${action.scroll_direction} by ${action.scroll_amount}${place}`,
      };
    case "type":
      return { icon: "keys", words: "Type", literal: (text ?? "").replaceAll("\n", "↵") };
    case "key": {
      const times = (action.repeat ?? 1) > 1 ? ` × ${action.repeat}` : "";
      return { icon: "keys", words: "Press", literal: keyNames(text) + times };
    }
    case "hold_key":
      return { icon: "keys", words: `Hold for ${action.duration} s`, literal: keyNames(text) };
    case "key_down":
      return { icon: "keys", words: "Hold down", literal: keyNames(text) };
    case "key_up":
      return { icon: "keys", words: "Let go of", literal: keyNames(text) };
    case "set_clipboard":
      return { icon: "keys", words: "Copy", literal: (text ?? "").replaceAll("\n", "↵") };
    case "code":
      if (action.source) return { icon: "code", words: "Run code", literal: action.source.trim() };
      return { icon: "agent", words: "Further actions" };
    case "wait":
      return { icon: "clock", words: `Wait ${action.duration} s` };
    case "screenshot":
      return { icon: "eye", words: "Look at the screen" };
    case "zoom":
      return { icon: "zoom", words: "Look closely at part of the screen" };
    case "cursor_position":
      return { icon: "pointer", words: "Find the pointer" };
    case "ask":
      return { icon: "agent", words: "Ask", literal: text ?? "" };
    case "done":
      return { icon: "agent", words: "Say done" };
    case "fail":
      return { icon: "agent", words: "Give up" };
    case "invalid":
      if (action.source) return { icon: "keys", words: "Run", literal: action.source };
      return { icon: "warning", words: "An action that is not valid" };
    default:
      return { icon: "agent", words: sentence(name) };
  }
}

/** @param {Action} action */
export function actionLine(action) {
  const { words, literal } = describe(action);
  return literal ? `${words} ${literal.slice(0, 200)}` : words;
}

/** @param {Box} box */
export function markLine([left, top, right, bottom]) {
  if (left === right && top === bottom) return `Point at ${left}, ${top}`;
  return `Box from ${left}, ${top} to ${right}, ${bottom}`;
}

/** @param {Rewound} rewound */
export function rewoundLine({ method, reapplied, differs, share }) {
  const start = method === "checkpoint" ? "Restored a checkpoint" : "Set the task up again";
  const how = reapplied ? `${start} and repeated ${counted(reapplied, "action")}` : start;
  const part = share < 0.001 ? "under 0.1%" : `${(share * 100).toFixed(1)}%`;
  const found = differs
    ? `differs from the recorded one in ${part} of its pixels`
    : "is as recorded";
  return `${how}. The screen ${found}`;
}

/** @param {CheckDelayed} delay */
export function delayLine({ seconds, program, file }) {
  if (!program) return `The check waits ${seconds} s, so that programs can finish`;
  const what = file ? `is still writing ${file.split("/").at(-1)}` : "is still computing";
  return `The check waits up to ${seconds} s for ${program}, which ${what}`;
}
