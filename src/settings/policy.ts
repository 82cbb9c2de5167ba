/** What the administrator, the user and the project together allow. */
import { Failure } from "../base/errors.ts";
import type { ApprovalMode, Grant, Rule } from "./access-schema.ts";
import type { AdminSettings } from "./schema.ts";

export const EFFECTS = ["deny", "ask", "allow"] as const;

export interface Layer {
  file: string;
  /** `answer` holds what the user chose to allow for good when they were asked. */
  origin: "admin" | "user" | "project" | "answer" | "flag";
  settings: Omit<AdminSettings, "$schema">;
}

export interface PlacedRule extends Pick<Layer, "file" | "origin"> {
  effect: (typeof EFFECTS)[number];
  rule: Rule;
}

export interface PlacedGrant extends Grant {
  name: string;
  file: string;
  revoked: boolean;
}

export interface Policy {
  rules: PlacedRule[];
  grants: PlacedGrant[];
  enforce: NonNullable<AdminSettings["enforce"]>;
}

type Restricted = NonNullable<Policy["enforce"]["only"]>[number];

/** The layers that may speak of `what`. */
export function layersFor(layers: readonly Layer[], what: Restricted): Layer[] {
  const isKept = layers.some(({ settings }) => settings.enforce?.only?.includes(what));
  return layers.filter(({ origin }) => !isKept || origin === "admin");
}

/** Each name as the first layer to use it defines it. */
export function byName<Value>(
  layers: readonly Layer[],
  entriesOf: (settings: Layer["settings"]) => Record<string, Value> | undefined,
): { name: string; file: string; value: Value }[] {
  const all = layers.flatMap(({ file, settings }) =>
    Object.entries(entriesOf(settings) ?? {}).map(([name, value]) => ({ name, file, value })),
  );
  return all.filter(({ name }, index) => all.findIndex((each) => each.name === name) === index);
}

function enforcedBy(layers: readonly Layer[]): Policy["enforce"] {
  const all = layers.flatMap(({ settings }) => settings.enforce ?? []);
  return {
    sandbox: all.some(({ sandbox }) => sandbox),
    approvalModes: all.find(({ approvalModes }) => approvalModes)?.approvalModes,
    only: all.flatMap(({ only = [] }) => only),
  };
}

/** `layers` come most authoritative first. Rules add up, so no layer can take another's away. */
export function policyOf(layers: readonly Layer[], isRevoked: (grant: string) => boolean): Policy {
  const rules = EFFECTS.flatMap((effect) =>
    (effect === "allow" ? layersFor(layers, "allowRules") : layers).flatMap(({ file, origin, settings }) =>
      (settings.rules?.[effect] ?? []).map((rule) => ({ effect, rule, file, origin })),
    ),
  );
  const grants = byName(layersFor(layers, "grants"), (settings) => settings.grants).map(({ name, file, value }) => ({
    ...value,
    name,
    file,
    revoked: isRevoked(name),
  }));
  return { rules, grants, enforce: enforcedBy(layers) };
}

export function requireMode({ approvalModes }: Policy["enforce"], mode: ApprovalMode): void {
  if (!approvalModes || approvalModes.includes(mode)) return;
  throw new Failure(
    "configuration",
    `Your administrator does not allow the approval mode ${mode}. Use ${approvalModes.join(" or ")}.`,
  );
}
