/** Gives the host this machine, and the options of the command line that started it. */

import { existsSync, realpathSync } from "node:fs";
import { version } from "../../../package.json";
import { Failure, messageOf } from "../../base/errors.ts";
import type { Platform } from "../../host/server/platform.ts";
import { splitModel } from "../../host/server/view/shapes.ts";
import { isLocalModel } from "../../models/select.ts";
import type { ModelEntry } from "../../protocol/methods.ts";
import type { Environment } from "../../protocol/setup.ts";
import { type Engine, platformSandbox, requireSandbox } from "../../sandbox/sandbox.ts";
import { loadSettings } from "../../settings/load.ts";
import { policyOf } from "../../settings/policy.ts";
import { recordAnswer } from "../../settings/trust.ts";
import { userFolders } from "../locate.ts";
import type { Offer } from "../models/offer.ts";
import { repositoryAt } from "../repository-at.ts";
import { chooseApprovalMode, chooseModel, isConfinedBy, isModelWanted, nameModel } from "./configure.ts";
import { openSession } from "./open.ts";
import type { OpenOptions } from "./open-options.ts";

const FILES_FRESH_MS = 5000;

export type HostOptions = Pick<
  OpenOptions,
  "flags" | "needs" | "isFinishing" | "isInteractive" | "isEphemeral" | "isServing" | "given"
>;

async function describeEnvironment(
  { flags, given }: HostOptions,
  folder: string,
  sandboxReady: (engine: Engine | undefined) => Promise<void>,
): Promise<Environment> {
  const found: Environment = {
    folder,
    branch: null,
    model: null,
    effort: null,
    sandbox: isConfinedBy(flags),
    approvalMode: chooseApprovalMode(flags, {}, { enforce: {} }),
    trust: "trusted",
  };
  const noting = <Result>(work: Promise<Result>): Promise<Result | undefined> =>
    work.catch((error) => {
      found.problem ??= messageOf(error);
      return undefined;
    });
  const repository = await noting(repositoryAt(folder));
  const chooseFromSettings = async (): Promise<void> => {
    const { settings, trust, layers } = await loadSettings(
      userFolders(),
      repository?.root,
      flags.trustWorkspace ?? false,
    );
    Object.assign(found, { trust, effort: flags.effort ?? settings.effort ?? null });
    if (found.sandbox) await noting(sandboxReady(settings.sandbox?.engine));
    found.approvalMode = chooseApprovalMode(
      flags,
      settings,
      policyOf(layers, () => false),
    );
    // Having no model at all is not a problem to report, but the start of the first run.
    if (isModelWanted(flags, process.env, settings)) found.model = chooseModel(flags, process.env, settings).name;
  };
  const [branch] = await Promise.all([
    repository?.git.text(["branch", "--show-current"]),
    noting(given ? Promise.resolve(found.sandbox ? sandboxReady(undefined) : undefined) : chooseFromSettings()),
  ]);
  return { ...found, branch: branch || null, model: given?.model.name ?? found.model };
}

function entryOf(
  { name, contextTokens, outputTokens, prices }: Offer,
  active: string | null,
): Omit<ModelEntry, "isActive"> {
  const cost = prices
    ? ({
        input: String(prices.input),
        cached: String(prices.cacheRead),
        output: String(prices.output),
        currency: "USD",
      } as const)
    : null;
  return {
    ...splitModel(name),
    displayLabel: name,
    description: null,
    contextLimit: contextTokens,
    outputLimit: outputTokens,
    cost,
    isDefault: name === active,
    profileId: null,
    releaseDate: null,
  };
}

export function createPlatform(options: HostOptions): Platform {
  const folder = options.given?.folder ?? process.cwd();
  let sandboxReady: Promise<void> | undefined;
  let files: { at: number; paths: Promise<string[]> } | undefined;
  const environment = (): Promise<Environment> =>
    describeEnvironment(
      options,
      folder,
      (engine) => (sandboxReady ??= requireSandbox(platformSandbox(process.env, engine))),
    );
  const listFiles = async (): Promise<string[]> =>
    (await repositoryAt(folder)).git.fields(
      ["ls-files", "-z", "--cached", "--others", "--exclude-standard", "--deduplicate"],
      { cwd: folder },
    );
  return {
    version,
    fingerprint: process.env.DIVISI_MSP_FINGERPRINT || `divisi:${version}`,
    folders: userFolders(),
    folder,
    isInteractive: options.isInteractive ?? false,
    isEphemeral: options.isEphemeral ?? false,
    environment,
    extensions: async () =>
      options.given ? {} : (await import("../extensions.ts")).extensionsAt(folder, options.flags.trustWorkspace),
    realFolder: (path) => (existsSync(path) ? realpathSync(path) : path),
    nameModel: async (provider, id) =>
      provider || id ? nameModel(provider, id, (await environment()).model ?? undefined) : undefined,
    changeGrant: async (name, revoked) => (await import("../access/grants.ts")).applyToGrant(name, revoked),
    open: (request, hooks) => openSession({ ...options, ...hooks, ...request }),
    async models() {
      const { model } = await environment();
      const root = (await repositoryAt(folder).catch(() => undefined))?.root;
      // The environment has already reported settings that cannot be read.
      const loaded = await loadSettings(userFolders(), root, options.flags.trustWorkspace ?? false).catch(
        () => undefined,
      );
      const { modelsOnOffer } = await import("../models/offer.ts");
      // Editors ask at the start of every session, which should not wait for servers that the user may not have.
      const offers = await modelsOnOffer(
        process.env,
        loaded?.settings ?? {},
        model ?? undefined,
        isLocalModel(model ?? ""),
      );
      return offers.flatMap((offer) => (offer.problem && offer.name !== model ? [] : entryOf(offer, model)));
    },
    providers: async () => (await import("../models/login.ts")).listProviders(),
    login: async (choice) => (await import("../models/login.ts")).saveLogin(choice, options.flags),
    async trust(trusted) {
      if (options.given) throw new Failure("usage", "The demo's folder has no settings to trust.");
      recordAnswer(userFolders(), (await repositoryAt(folder)).root, trusted);
    },
    files() {
      if (!files || Date.now() - files.at > FILES_FRESH_MS) files = { at: Date.now(), paths: listFiles() };
      return files.paths;
    },
    export: async (session, format) =>
      (await import("../history/export.ts")).exportText(session, format === "html", () => {}),
  };
}
