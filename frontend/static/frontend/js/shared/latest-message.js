/** The latest words, under the screen, where the eye already is. */

import { byId, el, whenChanged } from "./dom.js";

/** @import {Entry} from "./conversation-log.js" */

const draw = whenChanged((/** @type {[string, string]} */ [who, text]) => {
  byId("narration").hidden = text === "";
  byId("narration").replaceChildren(
    el("strong", {}, who),
    el("p", { dir: "auto" }, text.slice(0, 1000)),
  );
});

/** @param {Entry | undefined} entry */
export function narrate(entry) {
  if (entry?.type === "step") draw([`Step ${entry.step}`, entry.message || entry.reasoning]);
  else if (entry?.type === "agent") draw([`The agent ${entry.heading}`, entry.text]);
  else if (entry?.type === "user") draw(["To the agent", entry.said.text]);
  else draw(["", ""]);
}
