/** What the console says about the connection, a refusal, and who is driving. */

import { byId, setText, whenChanged } from "../shared/dom.js";
import { signInLink } from "../shared/page.js";

/** @import {Link} from "./connection.js" */

export const showLink = whenChanged((/** @type {Link} */ link) => {
  const words = {
    open: [],
    reconnecting: ["Connection lost. Reconnecting… What you write is kept in this browser."],
    unreachable: [
      "Deskcraft may have been shut down, or your network may be away. This page keeps trying, and keeps what you wrote.",
    ],
    "signed-out": ["Your sign-in has expired. What you wrote is kept. ", signInLink()],
    gone: ["This session is no longer available to your account."],
  }[link];
  byId("connection").replaceChildren(...words);
  byId("connection").hidden = link === "open";
});

/** @param {string} text Empty takes the notice away. */
export function showRefusal(text) {
  byId("refusal").hidden = text === "";
  setText(byId("refusal"), text);
}

/** @param {Status["stage"]} stage */
const isOver = (stage) => stage === "checking" || stage === "ended";

/** @param {Status} status */
export function showInvitation({ stage }) {
  document.getElementById("remote")?.toggleAttribute("hidden", isOver(stage));
}

/** @param {Status} status */
export function showWatching({ drives, user, user_model, stage, agent }) {
  byId("watching").hidden = drives || isOver(stage);
  const who = {
    rater: "Only the session’s rater can reply.",
    script: "The task’s script plays the user.",
    model: `The model ${user_model} plays the user.`,
  }[user];
  const scripted = agent.scripted ? " A scripted agent does not read replies." : "";
  setText(byId("watching-text"), `You are watching. ${who}${scripted}`);
}
