/** Wires the atlas to this machine. Nothing of it loads until it is first used. */

import { statSync } from "node:fs";
import { join } from "node:path";
import type { AtlasAccess } from "../../agent/atlas-tools.ts";
import type { Embedder } from "../../atlas/embedder.ts";
import type { Privacy } from "../../atlas/manifest.ts";
import type { AtlasService } from "../../atlas/service.ts";
import { expectHeavyWork } from "../../base/footprint.ts";
import { fitsPath } from "../../base/glob.ts";
import { digest } from "../../base/hash.ts";
import { type Folders, isWithin } from "../../base/paths.ts";
import { closedPaths } from "../../policy/judge-path.ts";
import type { Standing } from "../../policy/ruling.ts";
import { privateMounts } from "../../sandbox/private-paths.ts";
import type { Settings } from "../../settings/schema.ts";
import type { Git } from "../../workspace/git.ts";
import type { Repository } from "../../workspace/repository.ts";

const PACK_TOKENS = 3000;
/** After the first request has gone, and not at all for a run that is over by then. */
const BUILD_AFTER_MS = 1500;
/** Of git's index: about 100 files. Fewer are indexed in a moment when first asked about, which spares most runs a worker. */
const EAGER_INDEX_BYTES_MIN = 10_000;

export interface AtlasWiring {
  folders: Folders;
  project: string;
  repository: Repository;
  /** The snapshot store's. */
  git: Git;
  settings: Settings["atlas"];
  standing(): Promise<Standing>;
  mask(text: string): string;
  backgroundChunks?: number;
  /** Files that a session's snapshots still hold, though git has come to ignore them. */
  newlyIgnored?(): readonly string[];
  warn(text: string): void;
}

export interface OpenAtlas extends AtlasAccess {
  /** Starts indexing the tree in the background, the first time that it is called. */
  buildSoon(tree: () => string | undefined): void;
  close(): Promise<void>;
}

export const atlasFolder = ({ cache }: Folders, project: string): string => join(cache, "atlas", project);

export function openAtlas({
  folders,
  project,
  repository,
  git,
  settings,
  standing,
  mask,
  backgroundChunks,
  newlyIgnored,
  warn,
}: AtlasWiring): OpenAtlas {
  const { root } = repository;
  let service: Promise<AtlasService> | undefined;
  let credentials: string[] | undefined;
  const warned = new Set<string>();
  const openEmbedder = async (): Promise<Embedder | string> =>
    (await import("../../atlas/embeddings/open.ts")).openEmbedder({
      settings: settings?.embeddings,
      folders,
      env: process.env,
    });
  const load = async (): Promise<AtlasService> =>
    new (await import("../../atlas/service.ts")).AtlasService({
      folder: atlasFolder(folders, project),
      git,
      repository: repository.git,
      openEmbedder,
      mask,
      backgroundChunks,
    });
  const isSmall = (): boolean =>
    (statSync(join(repository.gitDir, "index"), { throwIfNoEntry: false })?.size ?? 0) < EAGER_INDEX_BYTES_MIN;
  let timer: Timer | undefined;
  const access: OpenAtlas = {
    packTokens: settings?.packTokens ?? PACK_TOKENS,
    warnOnce(text: string): void {
      if (!warned.has(text)) warn(text);
      warned.add(text);
    },
    service() {
      if (!service && !isSmall()) expectHeavyWork();
      service ??= load();
      return service;
    },
    async privacy(): Promise<Privacy> {
      // The index outlasts this session's mode and answers, so a path that is to be asked about stays out of it.
      const { hidden } = closedPaths({ ...(await standing()), mode: "onRequest", answers: [] });
      credentials ??= privateMounts({ env: process.env, folders, root, readable: [], own: [] }).flatMap(
        ({ at, hidden }) => (hidden && isWithin(root, at) && at !== root ? at : []),
      );
      const patterns = [...hidden, ...credentials];
      const ignored = new Set(newlyIgnored?.());
      const id = [...patterns, ...(ignored.size > 0 ? [digest([...ignored].join("\0"))] : [])].join("\n");
      return {
        id,
        isPrivate: (path) =>
          ignored.has(path) || patterns.some((pattern) => fitsPath(pattern, root, `${root}/${path}`)),
        isCurrent: async () => (await access.privacy()).id === id,
      };
    },
    buildSoon(treeNow): void {
      const build = async (): Promise<unknown> => {
        if (isSmall()) return undefined;
        const tree = treeNow();
        if (!tree) timer = undefined;
        return tree && (await access.service()).build({ tree, privacy: await access.privacy(), waitMs: 0 });
      };
      // Whatever goes wrong here is reported by the first question, which meets it too.
      timer ??= setTimeout(() => build().catch(() => {}), BUILD_AFTER_MS).unref();
    },
    async close(): Promise<void> {
      clearTimeout(timer);
      await (await service)?.close();
    },
  };
  return access;
}
