// What the server sends beside the events of events.d.ts: see evaluations/visibility/status.py.

type Point = [number, number];
type Tone = "agent" | "you" | "good" | "bad" | "warning" | "quiet";
type Outcome = NonNullable<SessionEnded["outcome"]>;
type CallStatus = ActionFinished["status"];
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

interface Guardrails {
  risk: "low" | "medium" | "high";
  approval: "never" | "matching" | "every_step";
  network: "default" | "none" | "allowlist" | "open";
  domains: string[];
  programs: string[];
  review: boolean;
  secrets: string[];
}
interface Recheck {
  id: number;
  at: string;
  pack: string;
  counts: boolean;
  check: CheckFinished;
}
/** What a session means for its trial. */
interface TrialStanding {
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
  /** Why it waits for its pool. Empty if it does not, and for a blind viewer. */
  pool_wait: string;
  worker_lost: boolean;
  parked: boolean;
  hold: { reason: HoldReason; seq: number; phase_due: boolean; seconds_left: number } | null;
  /** What the check is waiting for. */
  delay: CheckDelayed | null;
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
  may_correct: boolean;
  correction: { step: number; begun: boolean; shown: boolean; strayed: boolean } | null;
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
  meaning: TrialStanding | null;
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
