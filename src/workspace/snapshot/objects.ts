/** Writes blobs and trees as git's loose objects. Starting git for it takes several times as long. */
import * as fs from "node:fs";
import { join } from "node:path";
import { syncFile } from "../../base/atomic-file.ts";

const SHA1_DIGITS = 40;
const ZLIB_HEADER = Buffer.of(0x78, 0x9c);

export interface TreeEntry {
  name: string;
  mode: string;
  id: string;
}

export const TREE_MODE = "40000";

export function treeContent(entries: readonly TreeEntry[]): Buffer {
  // git orders a folder as if its name ended with a slash.
  const keyed = entries.map((entry) => ({
    entry,
    key: Buffer.from(entry.name + (entry.mode === TREE_MODE ? "/" : "")),
  }));
  keyed.sort((a, b) => a.key.compare(b.key));
  return Buffer.concat(
    keyed.flatMap(({ entry: { mode, name, id } }) => [Buffer.from(`${mode} ${name}\0`), Buffer.from(id, "hex")]),
  );
}

export interface GitObject {
  id: string;
  bytes: Buffer<ArrayBuffer>;
}

/** `like` is any id of the same repository, whose length tells the hash function. */
export function objectOf(type: "blob" | "tree", content: Buffer, like: string): GitObject {
  const bytes = Buffer.concat([Buffer.from(`${type} ${content.length}\0`), content]);
  return { id: Bun.CryptoHasher.hash(like.length === SHA1_DIGITS ? "sha1" : "sha256", bytes, "hex"), bytes };
}

/** As git does it: an object gets its name only once it is durable, and one that exists is made young again. */
export async function storeObject(objects: string, { id, bytes }: GitObject): Promise<void> {
  const folder = join(objects, id.slice(0, 2));
  const path = join(folder, id.slice(2));
  if (fs.existsSync(path)) return fs.utimesSync(path, new Date(), new Date());
  const checksum = Buffer.alloc(4);
  checksum.writeUInt32BE(Bun.hash.adler32(bytes));
  const draft = join(objects, `tmp_obj_${crypto.randomUUID()}`);
  if (!fs.existsSync(folder)) fs.mkdirSync(folder, { recursive: true });
  try {
    fs.writeFileSync(draft, Buffer.concat([ZLIB_HEADER, Bun.deflateSync(bytes), checksum]), { mode: 0o444 });
    await syncFile(draft);
    fs.renameSync(draft, path);
  } catch (error) {
    fs.rmSync(draft, { force: true });
    throw error;
  }
}
