/** Keyboard shortcuts, and the dialog that lists them. */

import { byId, find } from "./dom.js";
import { listenForKeys, nameAltKeys } from "./key-chords.js";
import { cycleView } from "./tabs.js";

/** @param {Record<string, (event: KeyboardEvent) => unknown>} shortcuts False passes the key on. */
export function bindKeys(shortcuts) {
  const showKeys = () => find("keys", HTMLDialogElement).showModal();
  byId("show-keys").addEventListener("click", showKeys);
  nameAltKeys();
  listenForKeys({ "?": showKeys, "Alt+V": () => cycleView(), ...shortcuts });
}
