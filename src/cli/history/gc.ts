import { EXIT } from "../../base/errors.ts";
import { formatBytes, plural } from "../../base/text.ts";
import { Collector } from "../../host/gc.ts";
import { print, printJson } from "../io.ts";
import { userFolders } from "../locate.ts";

const LISTED_MAX = 50;

export async function gc({ yes = false, json }: { yes?: boolean; json?: boolean }): Promise<number> {
  const collected = await new Collector(userFolders(), process.env.PATH ?? "", !yes).run();
  if (json) {
    printJson({ reclaimed: yes, ...collected }, 2);
    return EXIT.done;
  }
  const { reclaimable, kept, usage } = collected;
  const largest = reclaimable.toSorted((a, b) => b.bytes - a.bytes).slice(0, LISTED_MAX);
  for (const { kind, path, bytes } of largest) print(`${formatBytes(bytes).padStart(9)}  ${kind.padEnd(9)}  ${path}`);
  for (const { path, reason } of kept) print(`Kept ${path}: ${reason}`);
  print(
    `Disk use: ${Object.entries(usage)
      .map(([kind, bytes]) => `${kind} ${formatBytes(bytes)}`)
      .join(", ")}`,
  );
  const total = `${formatBytes(reclaimable.reduce((sum, { bytes }) => sum + bytes, 0))} in ${plural(reclaimable.length, "item")}`;
  print(
    yes ? `Reclaimed ${total}.` : `This was a preview. divisi gc --yes reclaims ${total}, and packs the snapshots.`,
  );
  return EXIT.done;
}
