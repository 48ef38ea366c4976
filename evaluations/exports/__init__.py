"""Sessions as datasets. Internal: use `deskcraft export`."""

FORMATS = {
    "jsonl": "Whole traces with their files. Another installation can import them.",
    "parquet": "A row for each message and decision, with its screen.",
    "sft": "Good decisions as prompts and completions, for TRL.",
    "dpo": "A rejected and a preferred decision on one screen, for TRL.",
    "atif": "A trajectory for each session, in the Agent Trajectory Interchange Format.",
    "osworld": "Result folders, as OSWorld and DeskCraft write them.",
    "inspect": "Logs that Inspect reads.",
    "csv": "Ratings, labels, rulings and comparisons, for a spreadsheet.",
}
STYLES = {
    "neutral": "One prompt and one way to write actions, whatever the agent.",
    "native": "The agent's own prompts, images, coordinates, reasoning and tool calls.",
}
BASES = {
    "labelled": "A rater labelled it right",
    "took": "A person took it in the agent's place",
    "passed": "It led to a pass, uncorrected",
}
