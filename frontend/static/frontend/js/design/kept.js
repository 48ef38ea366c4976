/** Keeps what was typed for when this tab comes back to the form, or reloads it. */

import { form, values } from "./form.js";

const asServed = values();
// The steps' entries in the history share it, and a new visit starts from what is saved.
const visit = history.state?.visit ?? `${Date.now()}-${Math.random()}`;
const key = `deskcraft:design:${visit}`;

export function changes() {
  const now = values();
  const names = Object.keys({ ...asServed, ...now });
  const changed = names.filter((name) => String(now[name]) !== String(asServed[name]));
  return Object.fromEntries(changed.map((name) => [name, now[name] ?? []]));
}

/** @param {Record<string, string[]>} kept */
function restore(kept) {
  for (const field of form.querySelectorAll("input, select, textarea")) {
    const control = /** @type {HTMLInputElement} */ (field);
    const wanted = kept[control.name];
    if (!wanted) continue;
    if (control.type === "checkbox" || control.type === "radio")
      control.checked = wanted.includes(control.value);
    else control.value = wanted[0] ?? "";
  }
}

export function keepTyped() {
  history.replaceState({ visit }, "");
  try {
    restore(JSON.parse(sessionStorage.getItem(key) ?? "{}"));
    addEventListener("pagehide", () => sessionStorage.setItem(key, JSON.stringify(changes())));
  } catch {
    // With storage blocked, it lasts as long as the page.
  }
}
