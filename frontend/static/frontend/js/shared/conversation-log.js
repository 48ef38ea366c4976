/** Groups a trace's events into the entries of a conversation. */

import {
  OUTCOMES,
  delayLine,
  desktopLine,
  endReason,
  keyNames,
  rewoundLine,
} from "./formatting.js";
import { networkLines } from "./guardrail-text.js";
import { importedLines } from "./imported-session.js";

/**
 * @typedef {object} CallState
 * @property {Action} action
 * @property {Point | null} pointer Where the pointer was when the action started.
 * @property {ActionScreened} [screened] The decision that held it up, or else the one that let it pass.
 * @property {ApprovalAnswered} [answered]
 * @property {TraceEvent} [started]
 * @property {ActionFinished} [finished]
 * @property {CallState[]} [parts] The actions that a snippet has asked for.
 *
 * @typedef {{event: TraceEvent, step: number}} Placed
 * @typedef {Placed & {type: "step", event: StepTaken, message: string, reasoning: string, calls: CallState[]}} StepEntry
 * @typedef {Placed & {type: "user", said: UserSpoke, newPhase: boolean}} UserEntry
 * @typedef {Placed & {type: "agent", heading: string, text: string}} AgentEntry
 * @typedef {Placed & {type: "note", text: string, tone: Tone}} NoteEntry
 * @typedef {{type: "files", event: FilesCollected, step: number, fresh: Deliverable[]}} FilesEntry
 * @typedef {Placed & {type: "gesture", call: CallState}} GestureEntry
 * @typedef {StepEntry | GestureEntry | UserEntry | AgentEntry | NoteEntry | FilesEntry} Entry
 */

/** @typedef {SnippetAsked | ActionScreened | ApprovalAnswered | ActionStarted | ActionFinished} CallEvent */

/**
 * An event that has no words here or in `#entryFor` is left out of the conversation.
 * @type {Partial<Record<TraceEvent["kind"], string>>}
 */
const NOTES = {
  interrupted: "Interrupted",
  paused: "Paused",
  resumed: "Resumed",
  recovered: "Another worker took over",
  parked: "The desktop was put away while the rater was gone",
  unparked: "The desktop is back",
  control_taken: "The rater took over the desktop",
  control_returned: "The rater handed the desktop back",
  button_released: "The agent’s press was called off, and the mouse button let go",
  throttled: "Held back by the limit on actions per minute",
  user_replaced: "A rater took over as the user",
};

const CALL_KINDS = [
  "snippet_asked",
  "action_screened",
  "approval_answered",
  "action_started",
  "action_finished",
];

/** @type {(event: TraceEvent) => event is CallEvent} */
const isAboutACall = (event) => CALL_KINDS.includes(event.kind);

/**
 * A question or an end of turn appears as speech, unless it never got that far.
 * @param {CallState} call
 */
export function isListed({ action, finished }) {
  return Boolean(finished) || !["ask", "done", "fail"].includes(action.action);
}

/**
 * A step's calls, each snippet followed by its actions. A blind rater gets no source where the
 * actions say it all, and so sees only them, as of any agent.
 * @param {CallState[]} calls
 * @returns {CallState[]}
 */
export function withParts(calls) {
  return calls.flatMap((call) => {
    const { action, parts = [], finished } = call;
    if (action.action !== "code") return [call];
    if (action.source) return [call, ...parts];
    const wentWrong = finished && finished.status !== "ok" && parts.every(isDone);
    return wentWrong ? [...parts, call] : parts;
  });
}

/** @param {CallState} call */
const isDone = ({ finished }) => finished?.status === "ok";

export class ConversationLog {
  /** @type {Entry[]} */
  entries = [];
  /** @type {ScreenObserved[]} */
  observations = [];
  /** @type {StepEntry | undefined} */
  latestStep;
  /** @type {CallState | undefined} The action that started or was held last, in the turn that is going on. */
  latestCall;
  /** @type {FilesEntry | undefined} */
  latestFiles;
  /** @type {Rewound | undefined} Until the branch goes on. */
  rewound;
  seq = 0;
  #phase = 1;
  /** @type {Point | null} */
  #pointer = null;

  /**
   * @param {TraceEvent} event
   * @returns {Entry | undefined} An earlier entry that this event changed.
   */
  add(event) {
    if (event.seq <= this.seq) return undefined;
    this.seq = event.seq;
    if (event.kind === "screen_observed") this.observations.push(event);
    else if (isAboutACall(event)) {
      this.#settle(event);
      return this.latestStep;
    } else {
      const entry = this.#entryFor(event);
      // Interrupting and then saying why is one interruption.
      if (entry?.type === "user" && this.entries.at(-1)?.event.kind === "interrupted") {
        this.entries.pop();
      }
      if (entry) this.entries.push(entry);
      if (entry?.type === "agent" || entry?.type === "gesture") this.latestCall = undefined;
      if (entry) this.rewound = event.kind === "rewound" ? event : undefined;
      if (event.kind === "branched" || event.kind === "control_taken") this.latestCall = undefined;
    }
    return undefined;
  }

  /** @param {CallEvent} event */
  #settle(event) {
    const calls = this.latestStep?.calls ?? [];
    const whole = calls[event.index];
    if (!whole) return;
    if (event.kind === "snippet_asked") {
      (whole.parts ??= []).push({ action: event.action, pointer: null });
      return;
    }
    const call = event.part ? whole.parts?.at(-1) : whole;
    if (!call) return;
    if (event.kind === "action_finished") call.finished = event;
    else if (event.kind === "approval_answered") call.answered = event;
    else if (event.kind === "action_started") {
      call.started = event;
      if (call.action.source !== "") this.#aim(call);
      this.#pointer = call.action.coordinate ?? this.#pointer;
    } else if (event.verdict === "allow") call.screened ??= event;
    else {
      Object.assign(call, { screened: event, answered: undefined });
      event.sources.forEach((source, place) => {
        const snippet = calls[event.index + place];
        if (snippet && source) snippet.action = { ...snippet.action, source };
      });
      this.#aim(call);
    }
  }

  /** @param {CallState} call */
  #aim(call) {
    call.pointer = this.#pointer;
    this.latestCall = call;
  }

  /**
   * @param {TraceEvent} event
   * @returns {Entry | undefined}
   */
  #entryFor(event) {
    const placed = { event, step: this.latestStep?.step ?? 0 };
    /** @type {(text: string | undefined, tone?: Tone) => NoteEntry | undefined} */
    const note = (text, tone = "quiet") =>
      text ? { ...placed, type: "note", text, tone } : undefined;
    switch (event.kind) {
      case "step": {
        const calls = event.calls.map(({ action }) => ({ action, pointer: null }));
        const spoken = calls.some((call) => !isListed(call) && call.action.text === event.message);
        const message = spoken ? "" : event.message;
        const { reasoning, number: step } = event;
        return (this.latestStep = { event, step, type: "step", message, reasoning, calls });
      }
      case "user_message": {
        const newPhase = event.phase > this.#phase;
        this.#phase = event.phase;
        return { ...placed, type: "user", said: event, newPhase };
      }
      case "rater_acted":
        return {
          ...placed,
          type: "gesture",
          call: { action: event.action, pointer: null, started: event },
        };
      case "keys_released":
        return note(`The keys that the agent held were let go: ${keyNames(event.keys.join("+"))}`);
      case "input_lost":
        return note(event.reason, "bad");
      case "branched": {
        const why = `: step ${placed.step + 1} was wrong, and the rater shows what was right`;
        return note(`The branch begins here${event.correcting ? why : ""}`);
      }
      case "rewound":
        return note(rewoundLine(event), event.differs ? "warning" : "good");
      case "question":
        return { ...placed, type: "agent", heading: "asks", text: event.text };
      case "turn_ended": {
        if (event.actor !== "agent") return undefined;
        const heading = event.claim === "done" ? "says it is done" : "gives up";
        return { ...placed, type: "agent", heading, text: event.text };
      }
      case "files_collected": {
        const known = new Set(this.latestFiles?.event.files.map((file) => JSON.stringify(file)));
        const fresh = event.files.filter((file) => !known.has(JSON.stringify(file)));
        return (this.latestFiles = { type: "files", event, step: placed.step, fresh });
      }
      case "trigger_fired": {
        const missed = event.missed_question ? ". The agent did not ask the expected question" : "";
        return note(`Phase ${event.next_phase} is due${missed}`, "you");
      }
      case "milestones_checked": {
        const names = event.reached.join(", ");
        return note(names && `Milestone${event.reached.length > 1 ? "s" : ""}: ${names}`, "good");
      }
      case "network_used": {
        const blocked = event.destinations.some(({ allowed }) => !allowed);
        return note(networkLines(event.destinations), blocked ? "bad" : "quiet");
      }
      case "repetition_flagged":
        return note(`The same action ${event.times} times, and the screen is unchanged`, "warning");
      case "user_model_called": {
        if (event.condition_met === null) return undefined;
        const found = event.condition_met ? "is met" : "is not met yet";
        return note(`The judge finds that the phase’s condition ${found}. ${event.reasoning}`);
      }
      case "imported":
        return note(importedLines(event), event.warnings?.length ? "warning" : "quiet");
      case "agent_notice":
        return note(event.text, "warning");
      case "desktop_ready": {
        const warnings = event.warnings?.map((each) => `Setup: ${each}`) ?? [];
        const lines = [desktopLine(event.desktop), ...warnings].filter(Boolean);
        return note(lines.join("\n"), warnings.length ? "warning" : "quiet");
      }
      case "work_ended":
        return note(endReason(event.reason));
      case "check_delayed":
        return note(delayLine(event));
      case "delay_ended": {
        const waited = `${Math.round(event.seconds)} s`;
        if (!event.unfinished) return note(`The check begins after ${waited}`);
        return note(`A program is still working after ${waited}, and the check begins`, "warning");
      }
      case "session_ended": {
        if (!event.outcome) return note("The session has ended");
        const { words, tone } = OUTCOMES[event.outcome];
        const checked = ["passed", "failed"].includes(event.outcome) && event.blame !== "agent";
        return note(
          checked ? `The check ${event.outcome}` : `${words}. ${endReason(event.end_reason)}`,
          tone,
        );
      }
      default:
        return note(NOTES[event.kind]);
    }
  }
}
