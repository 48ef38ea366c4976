"""The words for why a session ended, which the pages' scripts share with the server."""

from evaluations.protocol.end_reasons import END_REASONS


def files() -> dict[str, str]:
    lines = [
        "/** Written by `python -m codegen` from evaluations/protocol/end_reasons.py. */",
        "",
        "/** @type {Record<string, string>} */",
        "export const END_REASONS = {",
        *(f'  {reason}: "{words}",' for reason, words in END_REASONS.items()),
        "};",
    ]
    return {"frontend/static/frontend/js/shared/end-reasons.js": "\n".join(lines) + "\n"}
