/** divisi models */
import { mkdirSync } from "node:fs";
import { writeAtomically } from "../../base/atomic-file.ts";
import { EXIT, Failure } from "../../base/errors.ts";
import { formatTokens, plural } from "../../base/text.ts";
import { catalogDate, refreshedPath } from "../../models/catalog.ts";
import { didYouMean } from "../../models/near.ts";
import { idOf } from "../../models/select.ts";
import { loadSettings } from "../../settings/load.ts";
import type { Settings } from "../../settings/schema.ts";
import { inform, print, printJson, warn } from "../io.ts";
import { userFolders } from "../locate.ts";
import { repositoryAt } from "../repository-at.ts";
import { chooseModel, isModelWanted } from "../session/configure.ts";
import { modelsOnOffer, type Offer } from "./offer.ts";

interface ListFlags {
  all?: boolean;
  refresh?: string | true;
  json?: boolean;
  trustWorkspace?: boolean;
}

async function refresh(source: string | true): Promise<void> {
  const { MODELS_DEV, readModelsDev } = await import("../../models/models-dev.ts");
  const today = new Date().toISOString().slice(0, 10);
  const listing = await readModelsDev(source === true ? MODELS_DEV : source, process.env, today);
  mkdirSync(userFolders().cache, { recursive: true, mode: 0o700 });
  writeAtomically(refreshedPath(process.env), JSON.stringify(listing));
  inform(`The catalog now has ${plural(Object.keys(listing.models).length, "model")} from models.dev.`);
}

function activeModel(settings: Settings): string | undefined {
  try {
    return isModelWanted({}, process.env, settings) ? chooseModel({}, process.env, settings).name : undefined;
  } catch (error) {
    if (!(error instanceof Failure)) throw error;
    warn(error.message);
    return undefined;
  }
}

const dollars = (amount: number | undefined): string => (amount === undefined ? "" : String(+amount.toFixed(3)));

function cellsOf(
  { name, contextTokens, isKnown, prices, traits, reasoning, problem }: Offer,
  active?: string,
): string[] {
  const abilities = Object.entries({ ...traits, reasoning }).flatMap(([ability, has]) => (has ? ability : []));
  return [
    `${name === active ? "*" : " "} ${name}`,
    isKnown ? formatTokens(contextTokens) : "?",
    dollars(prices?.input),
    dollars(prices?.output),
    abilities.join(" "),
    problem ?? "",
  ];
}

function printTable(offers: Offer[], active: string | undefined): void {
  const heads = ["  MODEL", "CONTEXT", "$/M IN", "$/M OUT", "ABILITIES", ""];
  const rows = [heads, ...offers.map((offer) => cellsOf(offer, active))];
  const widths = heads.map((_, column) => Math.max(...rows.map((row) => row[column]?.length ?? 0)));
  const pad = (cell: string, column: number): string =>
    cell[column >= 1 && column <= 3 ? "padStart" : "padEnd"](widths[column] ?? 0);
  print(rows.map((row) => row.map(pad).join("  ").trimEnd()).join("\n"));
}

function toJson(offer: Offer, active: string | undefined): object {
  const { name, isKnown, contextTokens, outputTokens, prices, traits, reasoning, problem } = offer;
  const size = isKnown && { contextTokens, outputTokens };
  return { name, active: name === active, usable: !problem, problem, ...size, prices, ...traits, reasoning };
}

function whyNone(words: string[], matching: Offer[], offers: Offer[]): string {
  if (words.length === 0)
    return "No model can be used yet. Run divisi login, set a provider's key or start a local server. --all lists every model.";
  const [first] = matching;
  if (first) return `None of those can be used now. ${first.problem} --all lists them.`;
  const names = offers.map(({ name }) => name);
  return `No model's name has "${words.join(" ")}".${didYouMean(words.join(""), names, idOf)} --refresh looks for newer ones.`;
}

export async function listModels(words: string[], flags: ListFlags): Promise<number> {
  if (flags.refresh !== undefined) await refresh(flags.refresh);
  const repository = await repositoryAt(process.cwd()).catch(() => undefined);
  const { settings } = await loadSettings(userFolders(), repository?.root, flags.trustWorkspace ?? false);
  const active = activeModel(settings);
  const offers = await modelsOnOffer(process.env, settings, active, true);
  const matching = offers.filter(({ name }) => words.every((word) => name.toLowerCase().includes(word.toLowerCase())));
  const shown = matching.filter(({ name, problem }) => flags.all || !problem || name === active);
  if (flags.json) printJson(shown.map((offer) => toJson(offer, active)));
  else if (shown.length === 0) inform(whyNone(words, matching, offers));
  else {
    printTable(shown, active);
    inform(`From models.dev as of ${catalogDate(process.env)}. divisi models --refresh updates that.`);
  }
  return EXIT.done;
}
