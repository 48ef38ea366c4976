/** The console: joins the socket to the parts of the page. */

import { showRating } from "../rating/form.js";
import { offerLabels } from "../rating/labels.js";
import { showBrief } from "../shared/brief.js";
import { toggleMute } from "../shared/chime.js";
import { ConversationLog } from "../shared/conversation-log.js";
import { byId, setText } from "../shared/dom.js";
import { showFiles } from "../shared/files.js";
import { actionLine } from "../shared/formatting.js";
import { showInterventions } from "../shared/interventions.js";
import { narrate } from "../shared/latest-message.js";
import { showMeters } from "../shared/meters.js";
import { Monitor } from "../shared/monitor.js";
import { offerRewind } from "../shared/rewind.js";
import { bindKeys } from "../shared/shortcuts.js";
import { openView } from "../shared/tabs.js";
import { showVerdict } from "../shared/verdict.js";
import { Approval } from "./approval.js";
import { attend, attendedSeconds } from "./attended-time.js";
import { setCountdown, showBanner, stopCountdown } from "./banner.js";
import { BannerButtons, press } from "./banner-buttons.js";
import { UNREACHABLE, bannerText } from "./banner-text.js";
import { Composer } from "./composer.js";
import { Connection } from "./connection.js";
import { InputSender } from "./input-sender.js";
import { LivePicture } from "./live-picture.js";
import { showInvitation, showLink, showRefusal, showWatching } from "./notices.js";
import { Outbox } from "./outbox.js";
import { Pointing } from "./pointing.js";
import { PresencePing } from "./presence-ping.js";
import { showReplaceUser } from "./replace-user.js";
import { showResearch } from "./researcher-actions.js";
import { StopDialog } from "./stop-dialog.js";
import { Takeover } from "./takeover.js";
import { Transcript } from "./transcript.js";

/**
 * The parts that need a first status.
 * @type {ReturnType<typeof createView> | undefined}
 */
let view;
/** @type {ArrayBuffer[]} */
const earlyPackets = [];
let connected = false;
let unreachable = false;

const log = new ConversationLog();
offerLabels(log.entries, (index) => view?.transcript.include(index));
const buttons = new BannerButtons((kind) => {
  const note = kind === "hand_back" ? composer.take() : undefined;
  send({ kind, ...note, mark: note?.text ? view?.pointing.take() : undefined });
});
const stopDialog = new StopDialog((answer) => send({ kind: "stop", ...answer }));
const composer = new Composer((text, advance) => {
  const kind = view?.status.driving ? "hand_back" : "message";
  send({ kind, text, advance, mark: view?.pointing.take() });
});
const approval = new Approval(
  (kind, text) => send({ kind, text }),
  (text) => {
    composer.takeBack({ text });
    showRefusal("That action no longer waits, so your reason was not sent. It is in the composer.");
  },
);
const sender = new InputSender((inputs, place) =>
  connection.send({ type: "input", inputs, place }),
);
const presence = new PresencePing(() => connection.send({ type: "present" }));
const outbox = new Outbox(
  (command) => connection.send({ type: "command", command }),
  (command, reason) => {
    view?.pointing.putBack(command.mark);
    composer.takeBack(command);
    // Interrupting an agent that has just stopped by itself has the result that was wanted.
    if (["interrupt", "pause"].includes(command.kind) && view?.status.hold) return;
    showRefusal(command.text ? `Not sent. ${reason}` : reason);
  },
);
const connection = new Connection({
  lastSeq: () => log.seq,
  onLink(link) {
    connected = sender.connected = link === "open";
    unreachable = link === "unreachable";
    showLink(link);
    // Before a queued hand-back, after which a loss could no longer be found.
    sender.reportCount(true);
    if (connected) outbox.resend();
    else view?.picture.disconnected();
    draw();
  },
  onMessage(message) {
    if (message.type === "update") apply(message);
    else if (message.type === "stored") outbox.acknowledge(message.id);
    else if (message.type === "refused") outbox.refuse(message.id, message.reason);
    else showRefusal(message.reason);
    draw();
  },
  onPacket: (packet) => (view ? view.picture.receive(packet) : earlyPackets.push(packet)),
});

/** @param {Omit<Command, "id" | "seen_seq">} fields */
function send(fields) {
  showRefusal("");
  // The agent is about to go on, and that is watched on the screen.
  if (fields.kind === "message" || fields.kind === "resume") openView("screen");
  view?.takeover.letGo();
  sender.reportCount(true);
  outbox.add({ ...fields, seen_seq: log.seq, attended_seconds: attendedSeconds() });
  view?.transcript.follow();
  draw();
}

/** @param {Status} status */
function createView(status) {
  const monitor = new Monitor(status.screen);
  const picture = new LivePicture(monitor, () => connection.send({ type: "keyframe" }));
  for (const packet of earlyPackets.splice(0)) picture.receive(packet);
  return {
    status,
    monitor,
    picture,
    transcript: new Transcript(log.entries, status),
    takeover: new Takeover(monitor, sender),
    pointing: new Pointing(monitor, annotate),
  };
}

function annotate() {
  view?.monitor.annotate(view.pointing.box ?? log.rewound?.differs);
}

/** @param {Update} update */
function apply(update) {
  const { status } = update;
  const isFirst = !view;
  view ??= createView(status);
  if (status.hold?.reason === "approval" && status.hold.seq !== view.status.hold?.seq) {
    openView("screen");
  }
  view.status = status;
  view.transcript.status = status;
  const changed = new Set(update.events.flatMap((event) => log.add(event) ?? []));
  if (update.events.some(({ kind }) => kind === "control_taken") || !status.driving)
    sender.restart();
  sender.reportCount();
  // A loss from before this page was opened is read in the conversation.
  const lost = update.events.findLast((event) => event.kind === "input_lost");
  if (lost && status.drives && !isFirst) showRefusal(lost.reason);
  if (update.events.length) view.transcript.update(changed);
  view.picture.update(status, log.observations.at(-1));
  const call = status.stage === "working" ? log.latestCall : undefined;
  view.monitor.mark(call);
  setText(byId("caption"), call ? actionLine(call.action) : "");
  // Questions and messages are read in the conversation, next to the composer.
  const latest = log.entries.findLast(({ type }) => type !== "note" && type !== "files");
  narrate(status.stage === "working" && latest?.type === "step" ? latest : undefined);
  showFiles(log.latestFiles);
  outbox.settle(update);
  setCountdown(status);
  attend(status);
  presence.update(status);
  annotate();
  offerRewind(status, status.steps);
}

function draw() {
  const unknown = unreachable && !(view?.status.end && !view.status.may_rate);
  if (unknown) {
    showBanner(UNREACHABLE);
    stopCountdown();
  }
  if (!view) return;
  const { transcript } = view;
  const status = unknown ? { ...view.status, allowed: [] } : view.status;
  const atServer = status.commands.filter((command) => command.status === "pending");
  const pending = new Set([...atServer, ...outbox.commands].map(({ kind }) => kind));
  const messages = outbox.commands.filter(({ kind, text }) => text && kind !== "stop");
  if (!unknown) showBanner(bannerText(status, pending, connected), status);
  buttons.show(status, pending);
  stopDialog.show(status, pending);
  showInterventions(status);
  if (status.driving && view.pointing.active) view.pointing.finish();
  const handingBack = pending.has("hand_back") || pending.has("give_up");
  view.takeover.show(view.status.allowed.includes("hand_back") && !handingBack, status.agent.human);
  approval.show(status, log.latestStep?.calls ?? [], pending);
  composer.show(
    status,
    messages.some(({ advance }) => advance),
    unknown,
  );
  transcript.showUnsent(
    messages.map(({ id, text = "" }) => {
      const waiting = unreachable ? "· not delivered" : "· queued until the connection is back";
      const unstored = connected ? "· sending…" : waiting;
      return { text, state: outbox.isStored(id) ? "· sent" : unstored };
    }),
  );
  // The composer shows its rater the line that is due.
  const { phases, phase } = status.brief;
  const offered = status.drives && status.stage === "working";
  showBrief({ ...status.brief, phases: offered ? phases.slice(0, Math.max(phase, 1)) : phases });
  showMeters(status);
  showWatching(status);
  showInvitation(status);
  showReplaceUser(status);
  showVerdict(status, { open: true });
  showRating(status);
  showResearch(status);
}

bindKeys({
  // An Esc that is held down to close a dialog must not go on to interrupt.
  Escape: (event) =>
    event.repeat || (view?.pointing.active ? view.pointing.take() : press("interrupt")),
  "Alt+P": (event) => event.repeat || press("pause", "resume"),
  "Alt+A": () => press("accept"),
  "Alt+Y": (event) => event.repeat || press("approve"),
  "Alt+R": (event) => event.repeat || press("refuse"),
  "Alt+T": (event) => event.repeat || press("take_control", "hand_back"),
  "Alt+O": () => press("point"),
  "Alt+X": () => press("stop"),
  "Alt+L": () => press("edit-line"),
  "Alt+N": () => press("advance"),
  "Alt+Z": () => press("zoom"),
  "Alt+M": toggleMute,
  "/": () => composer.focus(),
});
