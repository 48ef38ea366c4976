/** The replay: loads the trace once, and joins the player to the parts of the page. */

import { reloadOnceRated, showRating, unfoldRating } from "../rating/form.js";
import { offerLabels, selectEntry } from "../rating/labels.js";
import { showBrief } from "../shared/brief.js";
import { Conversation } from "../shared/conversation-list.js";
import { ConversationLog } from "../shared/conversation-log.js";
import { byId, el, setText } from "../shared/dom.js";
import { showFiles } from "../shared/files.js";
import { NO_SCREENS } from "../shared/imported-session.js";
import { showInterventions } from "../shared/interventions.js";
import { narrate } from "../shared/latest-message.js";
import { showMeters } from "../shared/meters.js";
import { Monitor } from "../shared/monitor.js";
import { isSaved, isSignedOut, request, sessionUrl, signInLink } from "../shared/page.js";
import { offerRewind } from "../shared/rewind.js";
import { openView } from "../shared/tabs.js";
import { timelinePoints } from "../shared/timeline-points.js";
import { showVerdict } from "../shared/verdict.js";
import { onFindingChosen, showFindingsAt } from "./findings-panel.js";
import { offerListSteps } from "./list-steps.js";
import { Player } from "./player.js";
import { ScreenPlayback } from "./screen-playback.js";
import { bindTimeline, showPosition } from "./timeline-controls.js";

/** @param {(string | Node)[]} parts */
function notify(...parts) {
  byId("replay-notice").replaceChildren(...parts);
  byId("replay-notice").hidden = false;
}

/** @param {Status} status */
function showOutcome(status) {
  const toConsole = (/** @type {string} */ text) => el("a", { href: sessionUrl() }, text);
  if (!status.end && isSaved) notify("This session was still running when it was saved.");
  else if (!status.end) {
    notify(
      "This session is still running, so this is the replay so far. ",
      toConsole("Watch it live"),
    );
  }
  showRating(status, { folded: true });
  showVerdict(status, { open: false });
}

/**
 * Another harness may have saved no screen before the first action.
 * @param {import("../shared/timeline-points.js").TimelinePoint} point
 */
function sourceOf({ call, screen }) {
  if (!call?.started) return "Replay";
  return screen && screen.seq > call.started.seq ? "After the action" : "Before the action";
}

/** @param {Update} trace */
function start({ events, status }) {
  const log = new ConversationLog();
  for (const event of events) log.add(event);
  const points = timelinePoints(log, events[0]?.at ?? "");
  const monitor = new Monitor(status.screen);
  const conversation = new Conversation(log.entries, status);
  showBrief(status.brief);
  showMeters(status);
  showInterventions(status);
  showOutcome(status);
  if (status.imported?.source === "table") {
    byId("player").hidden = true;
    conversation.highlight(0);
    openView("verdict");
    return monitor.explain(NO_SCREENS);
  }
  if (points.length === 0) return monitor.explain("Nothing has happened yet.");

  let phase = 1;
  const phases = log.entries.map(
    (entry) => (phase = entry.type === "user" ? entry.said.phase : phase),
  );
  const deliveries = log.entries.filter((entry) => entry.type === "files");
  const player = new Player(points, new ScreenPlayback(monitor), () => {
    const point = points[player.index];
    if (!point) return;
    openView("screen");
    showPosition(player, points);
    showFindingsAt(point.step);
    offerRewind(status, point.step + (point.ofStep ? 0 : 1));
    showBrief({ ...status.brief, phase: phases[point.entry] ?? 1 });
    setText(byId("source"), sourceOf(point));
    setText(byId("caption"), point.caption);
    const entry = log.entries[point.entry];
    narrate(entry);
    // The files as they stood at the end of this point's turn.
    const seq = entry?.event.seq ?? 0;
    const ended = deliveries.find(({ event }) => event.seq >= seq);
    showFiles(ended ?? log.latestFiles);
    if (player.index === points.length - 1) unfoldRating(true);
    selectEntry(entry);
    conversation.highlight(point.entry);
  });
  bindTimeline(player, points);
  const seekEntry = (/** @type {number} */ entry) =>
    player.seek(points.findIndex((point) => point.entry >= entry));
  conversation.onChoose(seekEntry);
  offerLabels(log.entries, seekEntry);
  onFindingChosen((step) => player.seek(points.findIndex((point) => point.step >= step)));

  const query = new URLSearchParams(location.search);
  // A search's hit may be a message that follows its step.
  const hit = log.entries.findIndex(({ event }) => String(event.seq) === query.get("seq"));
  if (points.some((point) => point.entry === hit)) return seekEntry(hit);
  const asked = query.get("step");
  const linked = asked === null ? 0 : points.findIndex((point) => point.step === Number(asked));
  if (linked < 0)
    notify(`This session has no step “${asked?.slice(0, 20)}”, so the replay is at its start.`);
  player.seek(linked);
}

reloadOnceRated();
void offerListSteps();

const response = await request("trace/");
const trace = response?.ok ? await response.json().catch(() => null) : null;
if (trace) start(trace);
else {
  setText(byId("placeholder-text"), "The trace could not be loaded.");
  byId("replay-notice").dataset.tone = "warning";
  if (isSignedOut(response)) notify("Your sign-in has expired. ", signInLink());
  else notify("The server did not send the trace. ", el("a", { href: location.href }, "Try again"));
}
