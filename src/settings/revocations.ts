/** A revocation is a file of its own, since the grant may be defined where the user cannot or should not edit. */
import * as fs from "node:fs";
import { join } from "node:path";
import { writeAtomically } from "../base/atomic-file.ts";
import { unlessMissing } from "../base/errors.ts";
import type { Folders } from "../base/paths.ts";

const pathOf = ({ config }: Folders, grant: string): string => join(config, "revoked", encodeURIComponent(grant));

export function isRevoked(folders: Folders, grant: string): boolean {
  return unlessMissing(() => fs.statSync(pathOf(folders, grant))) !== undefined;
}

export function setRevoked(folders: Folders, grant: string, revoked: boolean): void {
  if (revoked) writeAtomically(pathOf(folders, grant), `${new Date().toISOString()}\n`);
  else fs.rmSync(pathOf(folders, grant), { force: true });
}
