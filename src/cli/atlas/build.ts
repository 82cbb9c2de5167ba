/** `divisi index`. */
import type { Coverage } from "../../atlas/corpus.ts";
import { describeDownload, fetchEmbedder } from "../../atlas/embeddings/open.ts";
import { Failure } from "../../base/errors.ts";
import { formatDuration, plural } from "../../base/text.ts";
import { inform, isTerminal, print, printJson, STDERR, write } from "../io.ts";
import { userFolders } from "../locate.ts";
import { type AtlasFlags, type Here, withAtlas } from "./open.ts";

interface IndexFlags extends AtlasFlags {
  embeddings?: boolean;
  yes?: boolean;
  rebuild?: boolean;
}

async function consent(download: string, signal: AbortSignal): Promise<void> {
  if (!isTerminal(0) || !isTerminal(STDERR))
    throw new Failure("usage", `This would fetch ${download}\nNothing was fetched. Add --yes to agree.`);
  inform(`This would fetch ${download}`);
  write(STDERR, "Fetch it? [y/N] ");
  const interrupted = new Promise<undefined>((resolve) => signal.addEventListener("abort", () => resolve(undefined)));
  const reply = await Promise.race([console[Symbol.asyncIterator]().next(), interrupted]);
  if (!/^y(es)?$/i.test(reply?.value?.trim() ?? ""))
    throw new Failure("usage", "Nothing was fetched. divisi index works without it.");
}

async function fetchModel({ settings, asking, bar }: Here, yes: boolean | undefined): Promise<void> {
  const options = { settings: settings.atlas?.embeddings, folders: userFolders(), env: process.env };
  const download = describeDownload(options);
  if (!download) return;
  if (!yes) await consent(download, asking.signal);
  await fetchEmbedder(
    options,
    (what, done, total) => bar.show(what, Math.round(done / 1e6), total && Math.round(total / 1e6), "MB"),
    asking.signal,
  );
}

async function embedAll({ service, asking, bar }: Here): Promise<number> {
  const vectors = await service.vectors();
  if (typeof vectors === "string") throw new Failure("configuration", vectors);
  return service.atlas.ask(asking, (corpus) =>
    vectors.embed(
      corpus,
      vectors.unembedded(corpus, (done, total) => bar.show("Embedding", done, total, "files")),
      asking.signal,
    ),
  );
}

function describe({ indexed, lines, pending, skipped }: Coverage, ms: number): string {
  const left = Object.entries(skipped).map(([why, count]) => `${count} ${why}`);
  return [
    `Indexed ${plural(indexed, "file")}, ${plural(lines, "line")}; this run took ${formatDuration(ms)}.`,
    ...(left.length > 0 ? [`Skipped: ${left.join(", ")}.`] : []),
    ...(pending > 0 ? [`${plural(pending, "file")} left. Run divisi index to go on from here.`] : []),
  ].join("\n");
}

export function index(flags: IndexFlags): Promise<number> {
  const began = Date.now();
  return withAtlas(flags, async (here) => {
    const { service, uncovered, bar } = here;
    let didMuch = false;
    const onProgress = (coverage: Coverage): void => {
      // Listing a large tree leaves much garbage, and this process then idles too much to collect it.
      if (!didMuch && coverage.pending > coverage.indexed / 4) {
        didMuch = true;
        Bun.gc(true);
      }
      here.asking.onProgress?.(coverage);
    };
    const asking = { ...here.asking, onProgress, waitMs: Infinity };
    if (flags.embeddings) await fetchModel(here, flags.yes);
    if (flags.rebuild) await service.atlas.discard();
    const found = await service.atlas.ask(asking, async (corpus) => {
      await service.historyOf(corpus);
      service.atlas.prune(corpus);
      if (didMuch && !asking.signal.aborted) corpus.shelf.index.tidy();
      return corpus.coverage;
    });
    const skipped = { ...found.skipped };
    for (const path of uncovered) {
      const why = path.endsWith("/") ? "nested repository" : "too large";
      skipped[why] = (skipped[why] ?? 0) + 1;
    }
    const embedded = flags.embeddings && !asking.signal.aborted ? await embedAll({ ...here, asking }) : undefined;
    bar.clear();
    const ms = Date.now() - began;
    if (flags.json) printJson({ ...found, skipped, embedded, ms }, 2);
    else
      print(
        describe({ ...found, skipped }, ms) +
          (embedded === undefined ? "" : `\nEmbedded ${plural(embedded, "more chunk")}.`),
      );
    const vectors = flags.embeddings ? undefined : await service.vectors();
    if (typeof vectors === "string") inform(`No vectors. ${vectors}`);
  });
}
