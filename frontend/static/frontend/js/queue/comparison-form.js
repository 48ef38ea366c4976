/** The comparison's form. Its draft, and the time spent on it, outlast a reload. */

import { find } from "../shared/dom.js";
import { draftScope, renewToken } from "../shared/page.js";
import { load, save } from "../shared/storage.js";

const KEY = `decision:${draftScope}`;

export function forgetDraft() {
  save(KEY, null);
}

/**
 * @param {HTMLFormElement} form
 * @returns The shortcuts that work it.
 */
export function bindDecision(form) {
  const comment = find("comment", HTMLTextAreaElement);
  const choices = [...form.querySelectorAll("input")].filter(({ name }) => name === "choice");
  const draft = load(KEY, { choice: "", comment: "", seconds: 0 });
  comment.value = draft.comment;
  for (const choice of choices) choice.checked = choice.value === draft.choice;

  let since = document.hidden ? null : performance.now();
  function keep() {
    const now = performance.now();
    if (since !== null) draft.seconds += (now - since) / 1000;
    since = document.hidden ? null : now;
    draft.choice = choices.find(({ checked }) => checked)?.value ?? "";
    draft.comment = comment.value;
    save(KEY, draft);
  }
  form.addEventListener("input", keep);
  document.addEventListener("visibilitychange", keep);
  form.addEventListener("submit", () => {
    keep();
    find("seconds", HTMLInputElement).value = String(draft.seconds);
    renewToken(form);
  });
  document.addEventListener("keydown", ({ key, ctrlKey, metaKey }) => {
    if (key !== "Enter" || document.querySelector("dialog[open]")) return;
    if (ctrlKey || metaKey) form.requestSubmit();
  });
  return {
    "/": () => comment.focus(),
    Escape: () => comment.blur(),
    ...Object.fromEntries(choices.map((choice, index) => [index + 1, () => choice.click()])),
  };
}
