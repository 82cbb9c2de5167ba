import { statSync } from "node:fs";
import type { Folders } from "../base/paths.ts";
import { loadSettings, settingsFiles } from "./load.ts";
import { type Layer, type Policy, policyOf } from "./policy.ts";
import { isRevoked } from "./revocations.ts";

/** A file's times move in ticks, so a second write within one could go unseen. */
const TICK_MS = 50;

function stampOf(file: string): string {
  try {
    const stat = statSync(file, { throwIfNoEntry: false });
    if (stat && Date.now() - stat.ctimeMs < TICK_MS) return String(performance.now());
    return `${stat?.ino} ${stat?.size} ${stat?.ctimeMs}`;
  } catch (error) {
    return String(error);
  }
}

/** A project's file lies among what agents and their tools work on, so what it newly allows waits for the next opening. */
function withoutNewAllowances(layers: readonly Layer[], atFirst: readonly Layer[]): Layer[] {
  return layers.map((layer) => {
    const { origin, file, settings } = layer;
    if (origin !== "project" || !settings.rules?.allow) return layer;
    const earlier = atFirst.find((each) => each.file === file)?.settings.rules?.allow ?? [];
    const allow = settings.rules.allow.filter((rule) => earlier.some((each) => Bun.deepEquals(each, rule)));
    return { ...layer, settings: { ...settings, rules: { ...settings.rules, allow } } };
  });
}

/** The policy as it is on disk at each call. Settings that have been broken reject until they are repaired. */
export function livePolicy(
  folders: Folders,
  root: string,
  isTrusted: boolean,
  fromFlags: readonly Layer[],
): () => Promise<Policy> {
  const files = settingsFiles(folders, root);
  let atFirst: readonly Layer[] | undefined;
  let known: { stamp: string; layers: Promise<Layer[]> } | undefined;
  return async () => {
    const stamp = files.map(stampOf).join();
    if (known?.stamp !== stamp)
      known = { stamp, layers: loadSettings(folders, root, isTrusted).then(({ layers }) => layers) };
    const layers = await known.layers;
    atFirst ??= layers;
    return policyOf([...withoutNewAllowances(layers, atFirst), ...fromFlags], (grant) => isRevoked(folders, grant));
  };
}
