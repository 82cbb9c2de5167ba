import { version } from "../../../package.json";
import { Outage } from "../../audit/collector.ts";
import { Shipper } from "../../audit/shipper.ts";
import type { Spool } from "../../audit/spool.ts";
import { EXIT, Failure } from "../../base/errors.ts";
import { foldersFor } from "../../base/paths.ts";
import { plural } from "../../base/text.ts";
import { loadSettings } from "../../settings/load.ts";
import { inform, print, printJson, warn } from "../io.ts";

function countPending(spool: Spool): number {
  return spool.pending().reduce((count) => count + 1, 0);
}

export async function ship({ all, json }: { all?: boolean; json?: boolean }): Promise<number> {
  const folders = foldersFor(process.env);
  const settings = (await loadSettings(folders, undefined, false)).settings.audit;
  if (!settings?.collector) {
    const example = '"audit": { "collector": "https://otel.example.com:4318" }';
    throw new Failure("configuration", `There is no collector to ship to. Add ${example} to the settings.`);
  }
  const shipper = new Shipper({ folders, settings, env: process.env, version, warn });
  const { collector, spool } = shipper;
  if (all && spool.cursor().at.seq > 0) spool.rewind();
  let error: string | undefined;
  try {
    // Each request has its own deadline, and a long backlog may take as long as it needs.
    await shipper.shipNow(new AbortController().signal);
  } catch (thrown) {
    if (!(thrown instanceof Outage)) throw thrown;
    error = thrown.message;
  }
  const outcome = { shipped: shipper.shipped, left: countPending(spool), refused: spool.cursor().refused };
  if (json) printJson({ collector: collector.name, ...outcome, error }, 2);
  else print(`Shipped ${plural(outcome.shipped, "record")} to ${collector.name}; ${outcome.left} left.`);
  if (error) inform(error);
  if (outcome.refused > 0)
    inform(
      `The collector has refused ${plural(outcome.refused, "record")}. Correct it, then run divisi audit ship --all.`,
    );
  return error || outcome.refused > 0 ? EXIT.failed : EXIT.done;
}
