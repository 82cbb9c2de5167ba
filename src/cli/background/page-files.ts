/** The files of the shared page, by their path on the server. */
import { join } from "node:path";
import { Failure } from "../../base/errors.ts";
import type { PageFiles } from "../../host/share/gateway.ts";

declare global {
  /** Set by scripts/compile.ts: where the single binary carries the page. */
  var embeddedPage: string | undefined;
}

/** scripts/package.ts puts it beside the bundle. */
export const PACKED_PAGE = "page.json";

let loaded: Promise<PageFiles> | undefined;

async function bundle(entry: string): Promise<string> {
  const { outputs, logs } = await Bun.build({
    entrypoints: [entry],
    target: "browser",
    minify: true,
    // A tsconfig.json is not read where the sources lie under node_modules.
    jsx: { runtime: "automatic", importSource: "preact", development: false },
    throw: false,
  });
  if (outputs[0]) return outputs[0].text();
  throw new Failure("configuration", `The page could not be built: ${logs[0]?.message}. Run 'npm ci' and try again.`);
}

async function fromSources(): Promise<PageFiles> {
  const source = (name: string): string => join(import.meta.dir, "../../web", name);
  return new Map([
    ["/", { type: "text/html; charset=utf-8", body: await Bun.file(source("index.html")).text() }],
    ["/icon.svg", { type: "image/svg+xml", body: await Bun.file(source("icon.svg")).text() }],
    ["/page.js", { type: "text/javascript; charset=utf-8", body: await bundle(source("main.tsx")) }],
    ["/page.css", { type: "text/css; charset=utf-8", body: await bundle(source("styles/page.css")) }],
  ]);
}

async function load(): Promise<PageFiles> {
  const packed = Bun.file(globalThis.embeddedPage ?? join(import.meta.dir, PACKED_PAGE));
  return (await packed.exists()) ? new Map(await packed.json()) : fromSources();
}

export async function pageFiles(): Promise<PageFiles> {
  loaded ??= load().catch((error: unknown) => {
    loaded = undefined;
    throw error;
  });
  return loaded;
}

/** What a release carries in place of the sources. */
export async function packPage(): Promise<string> {
  return JSON.stringify([...(await fromSources())]);
}
