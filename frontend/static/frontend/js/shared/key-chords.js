/** From key presses to shortcuts, on any page. */

// On a Mac, Option with a letter types a character, so Control is held as well.
const IS_MAC = /Mac|iPad/.test(navigator.userAgent);

/**
 * Safari sends the Enter that confirms a composition after it has ended, marked only by 229.
 * @param {KeyboardEvent} event
 */
export const isComposing = (event) => event.isComposing || event.keyCode === 229;

/**
 * Such as "Escape", "Shift+ArrowLeft" or "Alt+P". Empty for keys that are not ours to take.
 * @param {KeyboardEvent} event
 */
export function chordOf(event) {
  const { key, code, altKey, ctrlKey, metaKey, shiftKey, target } = event;
  if (metaKey || isComposing(event)) return "";
  if (altKey && ctrlKey === IS_MAC) {
    return `Alt+${/^[a-z]$/i.test(key) ? key.toUpperCase() : code.replace("Key", "")}`;
  }
  if (altKey || ctrlKey) return "";
  if (target instanceof HTMLMediaElement) return "";
  const inText = target instanceof Element && target.matches("textarea, input[type=text]");
  if (inText && key !== "Escape") return "";
  if (key === " " && target instanceof Element && target.closest("button, select, summary"))
    return "";
  return shiftKey && key.length > 1 ? `Shift+${key}` : key;
}

export function nameAltKeys() {
  if (!IS_MAC) return;
  for (const key of document.querySelectorAll("[data-alt]")) key.textContent = "Control Option";
}

/** @param {Record<string, (event: KeyboardEvent) => unknown>} shortcuts False passes the key on. */
export function listenForKeys(shortcuts) {
  const handlers = new Map(Object.entries(shortcuts));
  document.addEventListener("keydown", (event) => {
    if (document.querySelector("dialog[open]")) return;
    // The browser closes a pop-up on Esc, and that is all that was meant.
    if (event.key === "Escape" && document.querySelector(":popover-open")) return;
    const handler = handlers.get(chordOf(event));
    if (handler && handler(event) !== false) event.preventDefault();
  });
}
