// Written by `python -m codegen`. Do not edit.
// Events as evaluations/visibility/event_rules.py lets them through.
// Only some viewers get an optional field.

interface Envelope<Kind> { kind: Kind; seq: number; actor: string; at: string }
interface SessionStarted extends Envelope<"session_started"> {}
interface Totals { steps: number | null; actions: number | null; seconds: number | null; tokens: number | null; cost: number | null }
interface Imported extends Envelope<"imported"> { source: "folder" | "table"; name?: string; totals?: Totals; unmeasured: Array<"actions" | "seconds" | "steps" | "tokens">; details?: Record<string, string>; warnings?: Array<string> }
interface DesktopReady extends Envelope<"desktop_ready"> { warnings?: Array<string>; desktop: Record<string, string>; size: [number, number] | null }
interface ScreenObserved extends Envelope<"screen_observed"> { image: string; settled: boolean; waited: number; motion: string | null }
interface Mark { box: [number, number, number, number]; screen: [number, number] }
interface UserSpoke extends Envelope<"user_message"> { purpose: "instruction" | "answer" | "interruption" | "feedback"; text: string; phase: number; scripted_text: string; command_id: string; sent_at: string | null; mark: Mark | null }
interface Call { id: string; action: Action; safety_checks: Array<string> }
interface Usage { input_tokens: number; cache_write_tokens: number; cache_read_tokens: number; output_tokens: number; unreported: number; cut_off: number }
interface StepTaken extends Envelope<"step"> { number: number; message: string; reasoning: string; calls: Array<Call>; halt: "refused" | "context_full" | "unparseable" | null; usage: Usage; restarted?: boolean }
interface StepAbandoned extends Envelope<"step_abandoned"> { usage: Usage }
interface AgentNotice extends Envelope<"agent_notice"> { text: string }
interface Target { program: string; label: string; role: string; box: [number, number, number, number] | null; doubt: string }
interface ActionScreened extends Envelope<"action_screened"> { step: number; index: number; part: number; verdict: "allow" | "ask" | "block"; reasons: Array<string>; excerpts: Array<[string, string, string]>; target: Target | null; sources: Array<string> }
interface ApprovalAnswered extends Envelope<"approval_answered"> { step: number; index: number; part: number; approved: boolean; reason: string; command_id: string }
interface Throttled extends Envelope<"throttled"> {}
interface RepetitionFlagged extends Envelope<"repetition_flagged"> { step: number; times: number }
interface Destination { host: string; port: number; allowed: boolean; reason: string; count: number }
interface NetworkUsed extends Envelope<"network_used"> { destinations: Array<Destination> }
interface UserModelCalled extends Envelope<"user_model_called"> { purpose: "reply" | "judge"; reasoning: string; condition_met: boolean | null; usage: Usage }
interface UserReplaced extends Envelope<"user_replaced"> {}
interface RaterAttended extends Envelope<"rater_attended"> { seconds: number }
interface ControlTaken extends Envelope<"control_taken"> {}
interface RaterActed extends Envelope<"rater_acted"> { action: Action; path: Array<[number, number]> }
interface ActionsSpelled extends Envelope<"actions_spelled"> {}
interface InputLost extends Envelope<"input_lost"> { reason: string; may_have_run: boolean }
interface ControlReturned extends Envelope<"control_returned"> { report: string; command_id: string }
interface Checkpointed extends Envelope<"checkpointed"> {}
interface Branched extends Envelope<"branched"> { correcting: boolean }
interface Rewound extends Envelope<"rewound"> { method: "checkpoint" | "setup"; reapplied: number; differs: [number, number, number, number] | null; share: number }
interface SnippetAsked extends Envelope<"snippet_asked"> { step: number; index: number; part: number; action: Action }
interface ActionStarted extends Envelope<"action_started"> { step: number; index: number; part: number }
interface ActionFinished extends Envelope<"action_finished"> { step: number; index: number; part: number; status: "ok" | "failed" | "cut_short" | "skipped" | "unknown" | "refused"; text: string; typed: number | null }
interface ButtonReleased extends Envelope<"button_released"> { coordinate: [number, number]; button: "left" | "middle" | "right" }
interface KeysReleased extends Envelope<"keys_released"> { keys: Array<string> }
interface QuestionAsked extends Envelope<"question"> { text: string }
interface TurnEnded extends Envelope<"turn_ended"> { claim: "done" | "fail"; text: string }
interface Deliverable { path: string; size: number; new: boolean; stored: string; media_type: string; problem: string }
interface FilesCollected extends Envelope<"files_collected"> { files: Array<Deliverable>; left_out: number; problem: string }
interface TriggerFired extends Envelope<"trigger_fired"> { trigger: string; next_phase: number; instruction: string; missed_question: boolean }
interface Interrupted extends Envelope<"interrupted"> {}
interface Paused extends Envelope<"paused"> {}
interface Resumed extends Envelope<"resumed"> {}
interface Recovered extends Envelope<"recovered"> {}
interface Parked extends Envelope<"parked"> {}
interface Unparked extends Envelope<"unparked"> {}
interface WorkEnded extends Envelope<"work_ended"> { reason: "accepted" | "done" | "fail" | "step_limit" | "time_limit" | "idle_limit" | "wall_limit" | "token_limit" | "cost_limit" | "refused" | "context_full" | "unparseable" }
interface CheckDelayed extends Envelope<"check_delayed"> { seconds: number; program: string; file: string }
interface DelayEnded extends Envelope<"delay_ended"> { seconds: number; unfinished: boolean }
interface CheckStarted extends Envelope<"check_started"> {}
interface CheckItem { metric: string; subject: string; expected: unknown; actual: unknown; score: number | null; error: string; log: string; lenient_score: number | null }
interface KeptFile { path: string; size: number | null; sha256: string | null }
interface CheckFinished extends Envelope<"check_finished"> { score: number | null; conjunction: "and" | "or"; items: Array<CheckItem>; warnings: Array<string>; error: string; blame: "infrastructure" | "provider" | "task" | "rater" | "agent" | "unknown" | null; checker: string; files: Array<KeptFile> }
interface MilestonesChecked extends Envelope<"milestones_checked"> { step: number; actions: number; reached: Array<string>; errors: Record<string, string> }
interface SessionEnded extends Envelope<"session_ended"> { outcome?: "passed" | "failed" | "cancelled" | "error"; score?: number | null; end_reason: string; blame?: "infrastructure" | "provider" | "task" | "rater" | "agent" | "unknown" | null; cause?: string }
interface Action { action: "screenshot" | "zoom" | "cursor_position" | "left_click" | "right_click" | "middle_click" | "double_click" | "triple_click" | "left_mouse_down" | "left_mouse_up" | "middle_mouse_down" | "middle_mouse_up" | "right_mouse_down" | "right_mouse_up" | "left_click_drag" | "mouse_move" | "scroll" | "type" | "key" | "hold_key" | "key_down" | "key_up" | "set_clipboard" | "wait" | "code" | "ask" | "done" | "fail" | "invalid"; region?: [number, number, number, number]; coordinate?: [number, number] | null | [number, number]; text?: string | null | string; start_coordinate?: [number, number]; scroll_direction?: "up" | "down" | "left" | "right"; scroll_amount?: number; repeat?: number; duration?: number; source?: string; error?: string }
type TraceEvent = SessionStarted | Imported | DesktopReady | ScreenObserved | UserSpoke | StepTaken | StepAbandoned | AgentNotice | ActionScreened | ApprovalAnswered | Throttled | RepetitionFlagged | NetworkUsed | UserModelCalled | UserReplaced | RaterAttended | ControlTaken | RaterActed | ActionsSpelled | InputLost | ControlReturned | Checkpointed | Branched | Rewound | SnippetAsked | ActionStarted | ActionFinished | ButtonReleased | KeysReleased | QuestionAsked | TurnEnded | FilesCollected | TriggerFired | Interrupted | Paused | Resumed | Recovered | Parked | Unparked | WorkEnded | CheckDelayed | DelayEnded | CheckStarted | CheckFinished | MilestonesChecked | SessionEnded | Envelope<"withheld">;
