"""Why a session ended, in words for people."""

END_REASONS = {
    "accepted": "The work was accepted",
    "done": "The agent said it was done",
    "fail": "The agent gave up",
    "step_limit": "The step limit was reached",
    "time_limit": "The time limit was reached",
    "idle_limit": "The agent was idle for too long",
    "wall_limit": "The session’s time ran out",
    "token_limit": "The token limit was reached",
    "cost_limit": "The cost limit was reached",
    "study_budget": "The study’s budget ran out",
    "image_rebuilt": "The image was rebuilt while the session waited",
    "unparseable": "The model’s replies could not be read",
    "user_error": "The simulated user could not go on",
    "refused": "The model refused to go on",
    "context_full": "The model’s context was full",
    "stopped": "The session was stopped",
    "agent_failing": "The rater stopped it because the agent was failing",
    "corrected": "The rater left it for a correction",
    "usage_unreported": "A limit could not be enforced, because usage was not reported",
    "rater_timeout": "No reply came in time",
    "check_error": "The check could not be run",
    "agent_error": "The agent could not go on",
    "setup_failed": "The task could not be set up",
    "host_lost": "The desktop’s host was lost",
    "storage_failed": "Files could not be stored",
    "desktop_lost": "The desktop stopped working",
    "desktop_unavailable": "No host has the desktop any more",
    "desktop_destroyed": "A researcher destroyed the desktop",
    "worker_lost": "The worker was lost",
    "rewind_cut_short": "The rewind was cut short",
    "internal_error": "Deskcraft met a fault of its own",
    "harness_error": "The other harness met an error",
    "no_result": "The run has no result",
    "unrecorded": "How it ended was not recorded",
    "shutdown": "Deskcraft was shut down",
}


def end_words(reason: str) -> str:
    """An imported session may have a reason of its own."""
    return END_REASONS.get(reason) or reason.replace("_", " ").capitalize()
