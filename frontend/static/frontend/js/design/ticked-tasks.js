/** The ticked tasks, which live in the form's field of keys. */

import { find } from "../shared/dom.js";

const field = find("id_task_keys", HTMLTextAreaElement);

/** Lines that are one key, though they may hold a space or a comma. @type {Set<string>} */
const whole = new Set();

/** @param {string[]} keys As the server read the field. */
export function knowKeys(keys) {
  for (const key of keys) whole.add(key);
}

export function ticked() {
  const lines = field.value.split("\n").map((line) => line.trim());
  const keys = lines.flatMap((line) => (whole.has(line) ? [line] : line.split(/[\s,]+/)));
  return new Set(keys.filter(Boolean));
}

/** @param {{add?: string[], remove?: Iterable<string>}} change */
export function tick({ add = [], remove = [] }) {
  knowKeys(add);
  const keys = ticked();
  for (const key of remove) keys.delete(key);
  field.value = [...new Set([...keys, ...add])].join("\n");
  field.dispatchEvent(new Event("input", { bubbles: true }));
}
