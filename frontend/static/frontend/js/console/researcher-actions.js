/** What a researcher can do with a finished session. */

import { byId, find } from "../shared/dom.js";
import { isSignedOut, postRequest, signInLink } from "../shared/page.js";
import { openView } from "../shared/tabs.js";

const tools = find("research", HTMLFieldSetElement);

/** @param {Status} status */
export function showResearch({ may_research, check, steps }) {
  byId("recheck").hidden = check === null;
  byId("save-solution").hidden = steps === 0;
  tools.hidden = !may_research || (check === null && steps === 0);
}

/** @type {(tone: Tone, ...parts: (string | Node)[]) => void} */
function report(tone, ...parts) {
  const notice = byId("research-result");
  notice.dataset.tone = tone;
  notice.replaceChildren(...parts);
  notice.hidden = false;
}

/**
 * @param {string} path
 * @param {string} meanwhile
 */
async function post(path, meanwhile) {
  tools.disabled = true;
  report("quiet", meanwhile);
  const response = await postRequest(path);
  const answer = await response?.json().catch(() => null);
  tools.disabled = false;
  if (answer) report(response?.ok ? "agent" : "bad", String(answer.message ?? answer.error));
  else if (isSignedOut(response)) report("bad", "Your sign-in has expired. ", signInLink());
  else report("bad", "The server did not answer. Reload the page to see whether it was done.");
}

byId("recheck").addEventListener("click", () => {
  openView("verdict");
  void post("recheck/", "Checking again…");
});
byId("save-solution").addEventListener("click", () =>
  find("confirm-solution", HTMLDialogElement).showModal(),
);
byId("really-save").addEventListener("click", () => post("solution/", "Saving…"));
