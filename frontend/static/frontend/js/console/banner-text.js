/** What the banner says: whose move it is, or how the session ended. */

import { counted, delayLine, endReason, latestOutcome, sentence } from "../shared/formatting.js";

/** @typedef {{tone: Tone, icon: string, title: string, detail: string}} BannerText */

/** @type {(tone: Tone, icon: string, title: string, detail: string) => BannerText} */
const banner = (tone, icon, title, detail) => ({ tone, icon, title, detail });

/** @type {Record<HoldReason, string>} */
const HOLDS = {
  question: "the agent has a question",
  done: "the agent says it is done",
  fail: "the agent has given up",
  trigger: "the next phase is due",
  interrupted: "the agent is interrupted",
  paused: "the agent is paused",
  approval: "an action needs approval",
};

const PARKED = "The desktop is put away, and returns as you left it. You can reply already.";

export const UNREACHABLE = banner(
  "warning",
  "warning",
  "The server cannot be reached",
  "The session’s state is unknown: it may have gone on, or ended.",
);

const CUT_OFF = banner(
  "warning",
  "warning",
  "The desktop cannot be reached",
  "Your mouse and keys do nothing until the connection is back.",
);

/** A blind rater is told the same whatever the session waits for. @param {Status} status */
function queued(status) {
  /** @type {(title: string, detail: string) => BannerText} */
  const waiting = (title, detail) => banner("quiet", "clock", title, detail);
  const mayHoldPlace = status.rewinding && !status.correction;
  const hint = mayHoldPlace ? " Ending the session that you rewound may free its place." : "";
  if (status.blind) {
    return waiting("Waiting to start", `It starts once a desktop and the agent are free.${hint}`);
  }
  if (status.pool_wait) {
    const detail = `${status.pool_wait} The session starts by itself.${hint}`;
    return waiting("Waiting for the agent", detail);
  }
  return waiting(
    "Waiting for a free desktop",
    "The session starts by itself as soon as one is free.",
  );
}

/**
 * @param {Status} status
 * @param {Set<CommandKind>} pending Commands that the runner has yet to apply.
 * @param {boolean} connected
 * @returns {BannerText}
 */
export function bannerText(status, pending, connected) {
  if (status.end) return ending(status, status.end);
  if (status.may_rate) {
    const rate = rateNow("The work has ended", status);
    if (!status.delay?.program) return rate;
    return { ...rate, detail: `${delayLine(status.delay)}. You can wait for it before you rate.` };
  }
  if (status.worker_lost) {
    return banner(
      "warning",
      "warning",
      "Waiting for a worker",
      "The session’s worker went silent. Another takes over, and nothing is lost.",
    );
  }
  if (pending.has("stop")) return banner("quiet", "stop", "Stopping…", "The trace so far is kept.");
  if (status.driving && status.drives) {
    if (pending.has("hand_back") || pending.has("give_up")) return leaving(status, connected);
    if (!connected) return CUT_OFF;
  }
  switch (status.stage) {
    case "queued":
      return queued(status);
    case "preparing":
      if (status.correction && status.drives) return goingBack(status.correction);
      if (status.rewinding) {
        return banner(
          "agent",
          "back",
          "Rewinding",
          "A new desktop is brought to where the step began.",
        );
      }
      return banner(
        "agent",
        "screen",
        "Preparing the desktop",
        "The agent starts as soon as the task is set up.",
      );
    case "checking":
      if (status.delay) return delayed(status.delay);
      return banner(
        "agent",
        "clock",
        "Checking the result",
        "The verdict appears here in a moment.",
      );
    default:
      return status.hold ? holding(status, status.hold) : working(status, pending);
  }
}

/** @param {CheckDelayed} delay */
function delayed(delay) {
  const title = delay.program ? "A program is still working" : "Waiting before the check";
  return banner(
    "agent",
    "clock",
    title,
    `${delayLine(delay)}. The wait does not count against the agent.`,
  );
}

/** @type {(why: string, status: Status) => BannerText} */
const rateNow = (why, { blind }) =>
  banner(
    "you",
    "person",
    "Your move: rate this session",
    blind ? `${why}.` : `${why}. The check’s verdict appears once you have rated.`,
  );

/**
 * @param {Status} status
 * @param {SessionEnded} end
 */
function ending(status, end) {
  const why = endReason(end.end_reason);
  if (!end.outcome && status.may_rate) return rateNow(why, status);
  if (!end.outcome) {
    const hidden = status.blind ? " The check’s verdict stays hidden until the study closes." : "";
    return banner("quiet", "check", "The session has ended", `${why}.${hidden}`);
  }
  const { meaning } = status;
  const { tone, icon, words } = latestOutcome(end.outcome, meaning);
  if (status.review === "due" && status.may_rate && !status.drives) {
    const detail = `Its policy demands a second opinion. ${why}. Look at the replay, then rate it.`;
    return banner("you", "shield", "Your move: review this session", detail);
  }
  const after = status.steps ? ` after ${counted(status.steps, "step")}` : "";
  const outcome = meaning?.outcome ?? end.outcome;
  const isLater = outcome !== end.outcome;
  const counts = meaning && !meaning.is_plain ? ` ${meaning.counts}.` : "";
  if (end.blame === "agent" && !isLater)
    return banner(tone, icon, words, `${why}${after}.${counts}`);
  if (outcome === "passed" || outcome === "failed") {
    const expected = ["accepted", "done"].includes(end.end_reason) ? "passed" : "failed";
    const found = `${isLater ? "a later" : "the task’s automatic"} check ${outcome}`;
    const joint = outcome === expected ? "and" : "but";
    const help = outcome === "passed" && meaning?.helped ? ", with help" : "";
    const title = `${sentence(outcome)} the check${help}`;
    return banner(tone, icon, title, `${why}${after}, ${joint} ${found}.${counts}`);
  }
  const title = outcome === "error" ? "Error: no verdict could be reached" : words;
  const unchecked = outcome === "cancelled" ? " Nothing was checked." : "";
  const cause = outcome === "cancelled" && end.cause ? ` ${end.cause}` : "";
  const later = isLater ? " A later check could not be run." : "";
  return banner(tone, icon, title, `${why}${after}.${cause}${unchecked}${later}${counts}`);
}

/**
 * @param {Status} status
 * @param {NonNullable<Status["hold"]>} hold
 */
function holding(status, hold) {
  if (status.correction && status.drives) return correcting(status.correction, status.driving);
  if (status.driving) return driving(status);
  if (!status.drives) {
    const who = { rater: "Rater", script: "Script", model: "Simulated user" }[status.user];
    return banner(
      "quiet",
      "person",
      `${who}’s move: ${HOLDS[hold.reason]}`,
      "The agent waits for them.",
    );
  }
  const icon = hold.reason === "paused" ? "pause" : "person";
  const detail = status.parked ? PARKED : advice(status, hold);
  return banner("you", icon, `Your move: ${HOLDS[hold.reason]}`, detail);
}

/** @type {(status: Status, connected: boolean) => BannerText} */
const leaving = ({ agent }, connected) =>
  banner(
    "quiet",
    "clock",
    agent.human ? "Finishing…" : "Handing back…",
    connected
      ? "The desktop first takes the rest of your input."
      : "This is queued until the connection is back.",
  );

/** @typedef {NonNullable<Status["correction"]>} Correction */

/** @type {(correction: Correction) => BannerText} */
const goingBack = ({ step }) =>
  banner(
    "agent",
    "back",
    `Going back to before step ${step}`,
    "You get the mouse and keys as soon as the desktop is there.",
  );

/** @type {(correction: Correction, isDriving: boolean) => BannerText} */
function correcting(correction, isDriving) {
  const { step, begun, shown, strayed } = correction;
  if (!begun) return goingBack(correction);
  if (!isDriving) {
    const detail = "Take over to show it, say what to do, or resume.";
    return banner("you", "person", `Your move: step ${step} is not shown yet`, detail);
  }
  const title = `Your move: show what step ${step} should have been`;
  if (strayed) {
    const detail = "The screen did not come back as it was, so what you do cannot be set against";
    return banner("you", "warning", title, `${detail} that step. Press Hand back when done.`);
  }
  const detail = shown
    ? "That is recorded. Press Hand back (Alt+T) when the agent should go on."
    : "Do it on the desktop with your mouse and keys. Then press Hand back (Alt+T).";
  return banner("you", "pointer", title, detail);
}

/** @param {Status} status */
function driving({ drives, agent }) {
  if (!drives) return banner("quiet", "pointer", "Rater’s move: they drive the desktop", "");
  const title = agent.human
    ? "Your move: do the task yourself"
    : "Your move: you drive the desktop";
  return banner(
    "you",
    "pointer",
    title,
    "Your mouse and keys go to it. Shift+Esc frees the keyboard.",
  );
}

/**
 * @param {Status} status
 * @param {NonNullable<Status["hold"]>} hold
 */
function advice({ allowed, brief }, { reason, phase_due }) {
  const mayAccept = allowed.includes("accept");
  if (phase_due) {
    const send = `${reason === "question" ? "Answer with" : "Send"} phase ${brief.phase + 1}’s line or your own words`;
    return mayAccept ? `${send}, or accept that it ends here.` : `${send}.`;
  }
  if (reason === "approval") return "Nothing happens until you approve it. No answer means no.";
  if (reason === "question") return "It waits for your answer.";
  if (reason === "interrupted") {
    return `Tell it what to change, ${allowed.includes("take_control") ? "take over, " : ""}or resume.`;
  }
  if (reason === "paused") return "It does nothing until you resume.";
  if (reason === "fail") return "Accept that, or tell it how to go on.";
  return mayAccept ? "Accept the work, or say what to change." : "Tell it what to do next.";
}

/**
 * @param {Status} status
 * @param {Set<CommandKind>} pending
 */
function working(status, pending) {
  if (pending.has("interrupt") || pending.has("message")) {
    return banner("agent", "hand", "Interrupting…", "The agent stops as soon as this reaches it.");
  }
  if (pending.has("pause")) {
    const running = status.acting ? "action" : "decision";
    return banner(
      "agent",
      "pause",
      "Pausing…",
      `The agent finishes the ${running} that is under way first.`,
    );
  }
  if (status.repeats) {
    return banner(
      status.drives ? "you" : "warning",
      "warning",
      "The agent may be stuck",
      `It has done the same thing ${status.repeats} times, and the screen has not changed.`,
    );
  }
  if (status.throttled) {
    return banner(
      "agent",
      "clock",
      "Agent’s move",
      "It has reached its limit of actions a minute.",
    );
  }
  const doing = status.acting ? "It is acting on the desktop." : "It is deciding what to do next.";
  const scripted = "It plays a script, and does not read replies.";
  return banner("agent", "agent", "Agent’s move", status.agent.scripted ? scripted : doing);
}
