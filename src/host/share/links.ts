/** The links that have been given out, a file each. Only a digest of a token is kept. */
import { randomBytes, timingSafeEqual } from "node:crypto";
import * as fs from "node:fs";
import { join } from "node:path";
import { syncPath, writeAtomically } from "../../base/atomic-file.ts";
import { Failure, unlessMissing } from "../../base/errors.ts";
import { namesInFolder } from "../../base/files.ts";
import { digest } from "../../base/hash.ts";
import { objectOf, tryJson } from "../../base/json.ts";
import type { Folders } from "../../base/paths.ts";
import { oneLine } from "../../base/text.ts";
import type { LinkInfo } from "../../protocol/sharing.ts";
import { hostPath } from "../background/places.ts";
import type { Address } from "./address.ts";

const TOKEN_BYTES = 32;
const ID_CHARS = 10;
const DIGEST_CHARS = 64;

export interface Link extends LinkInfo {
  digest: string;
  session: string;
  /** It works there only. */
  address: Address;
}

export const infoOf = ({ linkId, role, expiresAt }: Link): LinkInfo => ({ linkId, role, expiresAt });
export const hasExpired = ({ expiresAt }: LinkInfo): boolean => !(Date.parse(expiresAt) > Date.now());

export class Links {
  readonly #folder: string;

  constructor(folders: Folders) {
    this.#folder = hostPath(folders, "links");
  }

  create(terms: Omit<Link, "linkId" | "digest">): { token: string; link: Link } {
    const token = randomBytes(TOKEN_BYTES).toString("base64url");
    const link = { linkId: digest(token, ID_CHARS), digest: digest(token, DIGEST_CHARS), ...terms };
    writeAtomically(join(this.#folder, link.linkId), JSON.stringify(link), { mode: 0o600 });
    return { token, link };
  }

  /** Undefined once it has expired or been revoked. */
  live(linkId: string): Link | undefined {
    const text = /^\w+$/.test(linkId) ? unlessMissing(() => fs.readFileSync(join(this.#folder, linkId), "utf8")) : "";
    const link = objectOf(tryJson(text ?? "")) as unknown as Link;
    return hasExpired(link) ? undefined : link;
  }

  find(token: string): Link | undefined {
    const link = this.live(digest(token, ID_CHARS));
    return link && timingSafeEqual(Buffer.from(link.digest), Buffer.from(digest(token, DIGEST_CHARS)))
      ? link
      : undefined;
  }

  all(): Link[] {
    return this.#ids().flatMap((id) => this.live(id) ?? []);
  }

  of(session: string): LinkInfo[] {
    const links = this.all().filter((link) => link.session === session);
    return links.sort((a, b) => (a.expiresAt + a.role).localeCompare(b.expiresAt + b.role)).map(infoOf);
  }

  /** Without `linkId`, all of the session's. */
  revoke(session: string, linkId: string | undefined): LinkInfo[] {
    const revoked = this.of(session).filter((link) => link.linkId === (linkId ?? link.linkId));
    if (linkId !== undefined && revoked.length === 0)
      throw new Failure(
        "usage",
        `Session ${session} has no link ${oneLine(linkId, 20)}. See divisi share ${session} --list.`,
      );
    for (const link of revoked) fs.rmSync(join(this.#folder, link.linkId), { force: true });
    // A revocation must outlast a power cut.
    if (revoked.length > 0) syncPath(this.#folder);
    return revoked;
  }

  prune(): void {
    for (const id of this.#ids()) if (!this.live(id)) fs.rmSync(join(this.#folder, id), { force: true });
  }

  #ids(): string[] {
    return namesInFolder(this.#folder);
  }
}
