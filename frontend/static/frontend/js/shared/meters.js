/** The line under the screen: the budget, the tokens, their cost and the guardrails. */

import { byId, el, setText, whenChanged } from "./dom.js";
import { number, sentence } from "./formatting.js";
import { policyLines } from "./guardrail-text.js";

const compact = new Intl.NumberFormat("en", { notation: "compact", maximumFractionDigits: 1 });

const listGuardrails = whenChanged((/** @type {string[]} */ lines) =>
  byId("guardrail-list").replaceChildren(...lines.map((line) => el("li", {}, line))),
);

/** @param {number} amount */
const dollars = (amount) => `$${amount.toFixed(amount > 0 && amount < 0.1 ? 4 : 2)}`;

/** @param {Status} status */
export function showMeters({ budget, usage, rules, spending, guardrails, imported }) {
  const benchmark = rules === "benchmark" ? " · benchmark rules" : "";
  const used = `${number(budget.used)} of ${number(budget.limit)} ${budget.unit} used${benchmark}`;
  // Another harness does not say what its limit was.
  setText(byId("budget"), imported ? "Imported" : used);
  const input = usage.input_tokens + usage.cache_read_tokens + usage.cache_write_tokens;
  const tokens = byId("tokens");
  const label = (/** @type {string} */ name) => `${name}: ${spending.partial ? "at least " : ""}`;
  const totals = `${compact.format(input)} in, ${compact.format(usage.output_tokens)} out`;
  const counted = input + usage.output_tokens ? label("Tokens") + totals : "";
  setText(tokens, spending.unknown ? "Tokens: unknown" : counted);
  tokens.title = [
    `${number(usage.input_tokens)} uncached input`,
    `${number(usage.cache_read_tokens)} read from the cache`,
    `${number(usage.cache_write_tokens)} written to the cache`,
    `${number(usage.output_tokens)} output`,
    ...(spending.user_tokens ? [`${number(spending.user_tokens)} by the simulated user`] : []),
    ...(spending.token_limit ? [`The limit is ${number(spending.token_limit)} in all`] : []),
  ].join("\n");
  if (spending.unknown) tokens.title = "No request has come back with a count of its tokens";
  const limit = spending.cost_limit ? ` of ${dollars(spending.cost_limit)}` : "";
  const cost = spending.cost === null ? "" : label("Cost") + dollars(spending.cost) + limit;
  setText(byId("cost"), cost);
  const lines = policyLines(guardrails);
  byId("show-guardrails").hidden = lines.length === 0;
  setText(byId("risk"), `${sentence(guardrails.risk)} risk`);
  listGuardrails(lines);
}
