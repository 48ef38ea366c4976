/** Commands, kept across reloads until the runner has applied or refused them. */

import { draftScope } from "../shared/page.js";
import { load, save } from "../shared/storage.js";
import { randomId } from "./random-id.js";

const KEY = `outbox:${draftScope}`;
/** The status lists only recent commands. One that is stored and stays off it is an old one. */
const FORGET_MS = 10_000;

/** @returns {Command[]} */
const saved = () => load(KEY, []);

export class Outbox {
  commands = saved();
  /** @type {Map<string, number>} When the server acknowledged each. */
  #storedAt = new Map();
  #transmit;
  #onRefusal;

  /**
   * @param {(command: Command) => void} transmit
   * @param {(command: Command, reason: string) => void} onRefusal
   */
  constructor(transmit, onRefusal) {
    this.#transmit = transmit;
    this.#onRefusal = onRefusal;
  }

  /** @param {Omit<Command, "id">} fields */
  add(fields) {
    const command = { ...fields, id: randomId() };
    this.commands.push(command);
    // Read again first, since another tab may have saved its own.
    save(KEY, [...saved(), command]);
    this.#transmit(command);
  }

  /** The server stores an id once, however often it comes. */
  resend() {
    this.commands.forEach((command) => this.#transmit(command));
  }

  /** @param {string} id */
  isStored = (id) => this.#storedAt.has(id);

  /** @param {string} id */
  acknowledge(id) {
    if (this.commands.some((command) => command.id === id)) this.#storedAt.set(id, Date.now());
  }

  /**
   * @param {string} id
   * @param {string} reason
   */
  refuse(id, reason) {
    const command = this.commands.find((each) => each.id === id);
    if (command) this.#onRefusal(command, reason);
    this.#remove(id);
  }

  /** @param {Update} update */
  settle({ events, status }) {
    for (const { id } of [...this.commands]) {
      const known = status.commands.find((each) => each.id === id);
      const heard = events.some((event) => "command_id" in event && event.command_id === id);
      const old = !known && Date.now() - (this.#storedAt.get(id) ?? Infinity) > FORGET_MS;
      if (known?.status === "refused") this.refuse(id, known.refusal);
      else if (heard || old || known?.status === "applied") this.#remove(id);
    }
  }

  /** @param {string} id */
  #remove(id) {
    this.commands = this.commands.filter((command) => command.id !== id);
    this.#storedAt.delete(id);
    const left = saved().filter((command) => command.id !== id);
    save(KEY, left.length ? left : null);
  }
}
