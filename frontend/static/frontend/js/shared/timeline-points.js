/** The points on a replay's timeline: one for each message, note and action. */

import { isSilent } from "./conversation-entries.js";
import { isListed, withParts } from "./conversation-log.js";
import { actionLine } from "./formatting.js";

/** @import {CallState, Entry, ConversationLog} from "./conversation-log.js" */

/**
 * @typedef {"question" | "interruption" | "feedback" | "milestone" | "guardrail"} Marker
 *
 * @typedef {object} TimelinePoint
 * @property {number} entry Its index in the conversation.
 * @property {number} seq Of the event that it shows.
 * @property {number} step
 * @property {boolean} ofStep It is part of the step, and not something that came after it.
 * @property {number} seconds Since the session began.
 * @property {string} caption
 * @property {ScreenObserved} [screen] The last that was observed before it.
 * @property {ScreenObserved} [result] The first that was observed after its action.
 * @property {CallState} [call]
 * @property {Box | null} [box] What a rater marked, or where a branch's screen differs.
 * @property {Marker} [marker]
 */

/**
 * @param {ConversationLog} log
 * @param {string} began
 */
export function timelinePoints({ entries, observations }, began) {
  /** @type {TimelinePoint[]} */
  const points = [];
  let seen = 0;
  entries.forEach((entry, index) => {
    if (entry.type === "step" && isSilent(entry) && entries[index + 1]?.type === "agent") return;
    const calls = callsOf(entry);
    for (const call of calls.length ? calls : [undefined]) {
      const event = call?.started ?? call?.finished ?? call?.screened ?? entry.event;
      while ((observations[seen + 1]?.seq ?? Infinity) < event.seq) seen += 1;
      // Of a snippet's actions with no observation between them, the last shows what came of all.
      const previous = points.at(-1);
      if (call?.started && previous?.entry === index && previous.screen === observations[seen]) {
        previous.result = undefined;
      }
      points.push({
        entry: index,
        seq: event.seq,
        step: entry.step,
        ofStep: entry.type === "step" || entry.type === "agent",
        seconds: (Date.parse(event.at) - Date.parse(began)) / 1000,
        caption: call
          ? actionLine(call.action) + (call.started ? "" : " (not run)")
          : captionOf(entry),
        screen: observations[seen],
        result: call?.started && observations[seen + 1],
        call,
        box: boxOf(entry.event),
        marker: call?.screened && call.screened.verdict !== "allow" ? "guardrail" : markerOf(entry),
      });
    }
  });
  return points;
}

/** @param {CallState} call A snippet's actions stand for it, unless it needed approval itself. */
const isAPoint = ({ parts, screened }) => !parts || screened !== undefined;

/** @param {Entry} entry */
function callsOf(entry) {
  if (entry.type === "gesture") return [entry.call];
  return entry.type === "step" ? withParts(entry.calls.filter(isListed)).filter(isAPoint) : [];
}

/** @param {TraceEvent} event */
function boxOf(event) {
  if (event.kind === "rewound") return event.differs;
  return event.kind === "user_message" ? event.mark?.box : null;
}

/** @param {Entry} entry */
function captionOf(entry) {
  if (entry.type === "gesture") return actionLine(entry.call.action);
  if (entry.type === "files")
    return entry.fresh
      .map(({ path }) => path)
      .join(", ")
      .slice(0, 300);
  const text =
    entry.type === "step" ? entry.message : entry.type === "user" ? entry.said.text : entry.text;
  return text.slice(0, 300);
}

/**
 * @param {Entry} entry
 * @returns {Marker | undefined}
 */
function markerOf({ event }) {
  if (event.kind === "question") return "question";
  if (event.kind === "milestones_checked") return "milestone";
  if (event.kind === "repetition_flagged") return "guardrail";
  if (event.kind === "network_used") {
    return event.destinations.every(({ allowed }) => allowed) ? undefined : "guardrail";
  }
  if (event.kind === "interrupted" || event.kind === "control_taken") return "interruption";
  if (event.kind !== "user_message") return undefined;
  const { purpose } = event;
  return purpose === "interruption" || purpose === "feedback" ? purpose : undefined;
}
