/** What it takes to start a session's process again, with nobody there to ask. */
import { createCipheriv, createDecipheriv, randomBytes } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../../base/atomic-file.ts";
import { unlessMissing } from "../../base/errors.ts";
import { namesInFolder } from "../../base/files.ts";
import type { Folders } from "../../base/paths.ts";
import { hostPath } from "./places.ts";

const CIPHER = "aes-256-gcm";
const [KEY_BYTES, NONCE_BYTES, TAG_BYTES] = [32, 12, 16];

export interface Ticket {
  folder: string;
  env: Record<string, string>;
  args: string[];
  /** Its process was not seen to finish, so it may have work left. */
  isActive: boolean;
  /** A command outside the host has run the session since, so these flags are no longer its own. */
  isOutdated?: boolean;
  usedAtMs: number;
}

/** An environment holds keys. Its seal is kept with the settings, so that a copy of the state folder gives none away. */
export class Tickets {
  readonly #folder: string;
  readonly #keyPath: string;

  constructor(folders: Folders) {
    this.#folder = hostPath(folders, "sessions");
    this.#keyPath = join(folders.config, "host.key");
    fs.mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
  }

  ids(): string[] {
    return namesInFolder(this.#folder).filter((name) => !name.startsWith("."));
  }

  /** Undefined too for one that cannot be opened. */
  read(id: string): Ticket | undefined {
    try {
      const bytes = fs.readFileSync(join(this.#folder, id));
      const decipher = createDecipheriv(CIPHER, fs.readFileSync(this.#keyPath), bytes.subarray(0, NONCE_BYTES));
      decipher.setAuthTag(bytes.subarray(-TAG_BYTES));
      const text = Buffer.concat([decipher.update(bytes.subarray(NONCE_BYTES, -TAG_BYTES)), decipher.final()]);
      return JSON.parse(text.toString());
    } catch {
      return undefined;
    }
  }

  save(id: string, ticket: Omit<Ticket, "usedAtMs">): void {
    const nonce = randomBytes(NONCE_BYTES);
    const cipher = createCipheriv(CIPHER, this.#key(), nonce);
    const sealed = [cipher.update(JSON.stringify({ ...ticket, usedAtMs: Date.now() })), cipher.final()];
    writeAtomically(join(this.#folder, id), Buffer.concat([nonce, ...sealed, cipher.getAuthTag()]), { mode: 0o600 });
  }

  /** It keeps the environment, so that links still open. */
  outdate(id: string): void {
    const ticket = this.read(id);
    const args = ticket?.args.filter((arg) => /^--(model|base-url)=/.test(arg)) ?? [];
    if (ticket) this.save(id, { ...ticket, args, isActive: false, isOutdated: true });
  }

  /** The sessions that the next host will take up. */
  active(): string[] {
    return this.ids().filter((id) => this.read(id)?.isActive);
  }

  forget(id: string): void {
    fs.rmSync(join(this.#folder, id), { force: true });
  }

  #key(): Buffer {
    const stored = unlessMissing(() => fs.readFileSync(this.#keyPath));
    if (stored?.length === KEY_BYTES) return stored;
    const key = randomBytes(KEY_BYTES);
    writeAtomically(this.#keyPath, key, { mode: 0o600 });
    return key;
  }
}
