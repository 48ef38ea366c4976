/** The dialog behind Stop. */

import { byId, find } from "../shared/dom.js";

const dialog = find("confirm-stop", HTMLDialogElement);
const form = find("stop-form", HTMLFormElement);

export class StopDialog {
  /** @param {(answer: Pick<Command, "why" | "text">) => void} stop */
  constructor(stop) {
    byId("stop").addEventListener("click", () => {
      form.reset();
      dialog.showModal();
    });
    byId("keep-going").addEventListener("click", () => dialog.close());
    form.addEventListener("submit", () => {
      const answers = new FormData(form);
      stop({ why: answers.get("why")?.toString(), text: String(answers.get("text")) });
    });
  }

  /**
   * @param {Status} status
   * @param {Set<CommandKind>} pending
   */
  show({ allowed, asks_why }, pending) {
    const button = find("stop", HTMLButtonElement);
    button.hidden = !allowed.includes("stop");
    button.disabled = pending.has("stop");
    byId("stop-note").hidden = !asks_why;
    if (button.hidden) dialog.close();
  }
}
