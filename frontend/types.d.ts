// What the server sends: see evaluations/visibility/projection.py and status.py.

type Point = [number, number];
type Tone = "agent" | "you" | "good" | "bad" | "warning" | "quiet";
type Outcome = "passed" | "failed" | "cancelled" | "error";
type CallStatus = "ok" | "failed" | "cut_short" | "skipped" | "unknown" | "refused";
type CommandKind =
  | "message"
  | "interrupt"
  | "pause"
  | "resume"
  | "accept"
  | "approve"
  | "refuse"
  | "take_control"
  | "hand_back"
  | "give_up"
  | "stop";
type HoldReason = "question" | "done" | "fail" | "trigger" | "interrupted" | "paused" | "approval";
type Box = [number, number, number, number];

interface Action {
  action: string;
  text?: string | null;
  error?: string;
  source?: string;
  coordinate?: Point | null;
  start_coordinate?: Point;
  region?: Box;
  scroll_direction?: "up" | "down" | "left" | "right";
  scroll_amount?: number;
  duration?: number;
  repeat?: number;
}

interface Envelope<Kind> {
  kind: Kind;
  seq: number;
  actor: string;
  at: string;
}
interface Observed extends Envelope<"screen_observed"> {
  image: string;
  motion: string | null;
}
interface UserSpoke extends Envelope<"user_message"> {
  purpose: "instruction" | "answer" | "interruption" | "feedback";
  text: string;
  phase: number;
  scripted_text: string;
  command_id: string;
  mark: Mark | null;
}
interface Mark {
  box: Box;
  screen: Point;
}
interface Rewound extends Envelope<"rewound"> {
  method: "checkpoint" | "setup";
  reapplied: number;
  differs: Box | null;
  share: number;
}
interface StepTaken extends Envelope<"step"> {
  number: number;
  message: string;
  reasoning: string;
  calls: { action: Action }[];
}
interface Imported extends Envelope<"imported"> {
  source: "folder" | "table";
  unmeasured: string[];
  name?: string;
  totals?: Record<"steps" | "actions" | "seconds" | "tokens" | "cost", number | null>;
  details?: Record<string, string>;
  warnings?: string[];
}
interface ActionFinished extends Envelope<"action_finished"> {
  index: number;
  status: CallStatus;
  text: string;
  typed: number | null;
}
interface Screened extends Envelope<"action_screened"> {
  index: number;
  verdict: "allow" | "ask" | "block";
  reasons: string[];
  excerpts: [string, string, string][];
  target: { program: string; label: string; role: string; box: Box | null; doubt: string } | null;
}
interface ApprovalAnswered extends Envelope<"approval_answered"> {
  index: number;
  approved: boolean;
  reason: string;
}
interface Destination {
  host: string;
  port: number;
  allowed: boolean;
  reason: string;
  count: number;
}
interface UserModelCalled extends Envelope<"user_model_called"> {
  purpose: "reply" | "judge";
  reasoning: string;
  condition_met: boolean | null;
}
interface Guardrails {
  risk: "low" | "medium" | "high";
  approval: "never" | "matching" | "every_step";
  network: "default" | "none" | "allowlist" | "open";
  domains: string[];
  programs: string[];
  review: boolean;
  secrets: string[];
}
interface Deliverable {
  path: string;
  size: number;
  new: boolean;
  stored: string;
  media_type: string;
  problem: string;
}
interface FilesCollected extends Envelope<"files_collected"> {
  files: Deliverable[];
  left_out: number;
  problem: string;
}
interface CheckItem {
  metric: string;
  subject: string;
  expected: unknown;
  actual: unknown;
  score: number | null;
  error: string;
  log: string;
}
interface KeptFile {
  path: string;
  size: number | null;
  sha256: string | null;
}
interface CheckFinished extends Envelope<"check_finished"> {
  score: number | null;
  conjunction: "and" | "or";
  items: CheckItem[];
  warnings: string[];
  error: string;
  checker: string;
  files: KeptFile[];
}
interface Recheck {
  id: number;
  at: string;
  pack: string;
  counts: boolean;
  check: CheckFinished;
}
/** What a session means for its trial. */
interface Meaning {
  counts: string;
  why: string;
  tone: Tone;
  is_plain: boolean;
  outcome: Outcome;
  helped: boolean;
  flags: string[];
  instead: string | null;
}
interface Milestone {
  name: string;
  description: string;
  after: string[];
  step: number | null;
  error: string;
}
interface Progress {
  milestones: Milestone[];
  completion_ratio: number;
  completion_per_action: number | null;
  completion_per_token: number | null;
}
/** Only `end_reason` comes until the viewer may see the verdict. */
interface SessionEnded extends Envelope<"session_ended"> {
  end_reason: string;
  outcome?: Outcome;
  blame?: string | null;
  cause?: string;
}
type TraceEvent =
  | Observed
  | UserSpoke
  | StepTaken
  | ActionFinished
  | Screened
  | Rewound
  | (Envelope<"rater_acted"> & { action: Action })
  | Envelope<"control_taken" | "control_returned" | "branched" | "checkpointed" | "rater_attended">
  | (Envelope<"input_lost"> & { reason: string })
  | Envelope<"button_released">
  | ApprovalAnswered
  | UserModelCalled
  | (Envelope<"network_used"> & { destinations: Destination[] })
  | (Envelope<"repetition_flagged"> & { times: number })
  | FilesCollected
  | CheckFinished
  | SessionEnded
  | (Envelope<"desktop_ready"> & { desktop: Record<string, string>; warnings?: string[] })
  | (Envelope<"action_started"> & { index: number })
  | (Envelope<"question"> & { text: string })
  | (Envelope<"agent_notice"> & { text: string })
  | (Envelope<"turn_ended"> & { claim: "done" | "fail"; text: string })
  | (Envelope<"trigger_fired"> & { next_phase: number; missed_question: boolean })
  | (Envelope<"milestones_checked"> & { reached: string[] })
  | Imported
  | (Envelope<"work_ended"> & { reason: string })
  | Envelope<"session_started" | "check_started" | "withheld" | "step_abandoned">
  | Envelope<"interrupted" | "paused" | "resumed" | "recovered" | "throttled" | "user_replaced">;

interface Brief {
  interactive: boolean;
  persona: Record<string, unknown>;
  phases: string[];
  phase: number;
  phase_count: number;
}
interface Status {
  seq: number;
  stage: "queued" | "preparing" | "working" | "checking" | "ended";
  worker_lost: boolean;
  parked: boolean;
  hold: { reason: HoldReason; seq: number; phase_due: boolean; seconds_left: number } | null;
  acting: boolean;
  drives: boolean;
  allowed: CommandKind[];
  barred: string[];
  asks_why: boolean;
  assisted: boolean;
  sees_verdict: boolean;
  commands: { id: string; kind: CommandKind; status: string; refusal: string }[];
  agent: { label: string; scripted: boolean; human: boolean };
  driving: boolean;
  rewinding: boolean;
  blind: boolean;
  may_branch: boolean;
  imported: Imported | null;
  user: "rater" | "script" | "model";
  user_model: string | null;
  may_seat_rater: boolean;
  guardrails: Guardrails;
  repeats: number;
  throttled: boolean;
  review: "due" | "done" | null;
  spending: {
    user_tokens: number;
    token_limit: number | null;
    cost: number | null;
    cost_limit: number | null;
    unknown: boolean;
    partial: boolean;
  };
  rules: "collaborative" | "benchmark";
  may_keep_phase: boolean;
  screen: { width: number; height: number };
  brief: Brief;
  steps: number;
  budget: { used: number; limit: number; unit: string };
  usage: Record<`${"input" | "cache_write" | "cache_read" | "output"}_tokens`, number>;
  may_rate: boolean;
  may_label: boolean;
  labels: Record<string, string>;
  first_mistake: number | null;
  rating: Record<string, string | number> | null;
  may_research: boolean;
  check: CheckFinished | null;
  progress: Progress | null;
  rechecks: Recheck[];
  meaning: Meaning | null;
  end: SessionEnded | null;
}
interface Update {
  events: TraceEvent[];
  status: Status;
}

/** Where an input stands among those of its page: see evaluations/sessions/takeover_input.py. */
interface InputPlace {
  sender: string;
  after: number;
  hover: boolean;
}
interface Command {
  id: string;
  kind: CommandKind;
  seen_seq: number;
  text?: string;
  why?: string;
  advance?: boolean;
  mark?: Mark;
  attended_seconds?: number;
}
type ServerMessage =
  | ({ type: "update" } & Update)
  | { type: "stored"; id: string }
  | { type: "refused"; id: string; reason: string }
  | { type: "error"; reason: string };
