/** The guardrails' decisions, in plain words. */

import { counted } from "./formatting.js";

const NAMED_HOSTS = 4;

/** @param {ActionScreened["target"] | undefined} target */
export function targetLine(target) {
  if (!target) return "";
  const place = target.program === "desktop" ? "on the desktop" : `in ${target.program}`;
  const what = target.label && `${target.role || "control"} “${target.label}”`;
  return [what, target.program && place].filter(Boolean).join(" ");
}

/** @param {Destination[]} destinations */
export function networkLines(destinations) {
  const address = (/** @type {Destination} */ { host, port }) =>
    port === 80 || port === 443 ? host : `${host}:${port}`;
  const lines = destinations
    .filter(({ allowed }) => !allowed)
    .map((each) => {
      const what = each.count > 1 ? counted(each.count, "request") : "a request";
      return `Blocked ${what} to ${address(each)}${each.reason && `: ${each.reason}`}`;
    });
  const reached = [...new Set(destinations.filter(({ allowed }) => allowed).map(address))];
  const more = reached.length > NAMED_HOSTS ? ` and ${reached.length - NAMED_HOSTS} more` : "";
  if (reached.length) lines.push(`Allowed ${reached.slice(0, NAMED_HOSTS).join(", ")}${more}`);
  return lines.join("\n");
}

/**
 * @param {Guardrails} guardrails
 * @returns {string[]} Empty for a session that only records.
 */
export function policyLines({ approval, network, domains, programs, review, secrets }) {
  return [
    approval === "matching" && "Risky actions wait for approval",
    approval === "every_step" && "Every step waits for approval",
    network === "none" && "No network",
    network === "open" && "The network is open",
    network === "allowlist" && `Network: only ${domains.join(", ") || "nothing"}`,
    programs.length > 0 && `Programs: only ${programs.join(", ")}`,
    secrets.length > 0 && `Secrets: ${secrets.join(", ")}`,
    review && "A second person must review the session",
  ].filter((line) => line !== false);
}
