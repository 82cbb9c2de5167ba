/** A dry run: each step with the items that it would have, as far as the files alone can tell. */
import { Failure } from "../../base/errors.ts";
import { oneLine, plural } from "../../base/text.ts";
import type { Step, Workflow } from "../../log/job-schema.ts";
import { renderText, type Scope } from "../../team/template.ts";
import { listItems, type Sources } from "../../team/workflow/for-each.ts";
import { reasonToSkip } from "../../team/workflow/plan.ts";
import { type AtlasFlags, type Here, withAtlas } from "../atlas/open.ts";
import { print, printJson } from "../io.ts";

const ITEMS_SHOWN_MAX = 20;

interface Planned {
  id: string;
  needs: string[];
  /** How it is done, and on what terms. */
  terms: string[];
  /** Its prompt or command, for its first item. */
  task?: string;
  /** Absent where they depend on a command or on another step. */
  items?: string[];
}

function termsOf(step: Step): string[] {
  const { check, run, role = "worker", attempts = 1, judge, review, grants, budget } = step;
  const terms = [
    check ? "the project's checks" : run === undefined ? `agent: ${role}` : "command",
    attempts > 1 && `best of ${attempts}, judged by ${judge}`,
    review && `reviewed by ${review.role}, up to ${plural(review.rounds, "round")}`,
    grants?.length && `grants: ${grants.join(", ")}`,
    budget && `budget: ${Object.entries(budget).map((entry) => entry.join("="))}`,
    step.output && "typed result",
    step.if && `if ${step.if}`,
    step.unless && `unless ${step.unless}`,
    step.mustPass && "must pass the checks",
    step.allowFailure && "may fail",
  ];
  return terms.flatMap((term) => term || []);
}

async function planOf(step: Step, scope: Scope, sources: Sources): Promise<Planned> {
  const { id, needs, forEach } = step;
  const isKnown = (part: unknown): boolean => !/(^"|\{\{\s*)steps\./.test(JSON.stringify(part ?? ""));
  const planned = { id, needs, terms: termsOf(step) };
  const skipped = isKnown(step.if) && isKnown(step.unless) && reasonToSkip(step, scope);
  if (skipped) return { ...planned, terms: [`skipped: ${skipped}`], items: [] };
  const isListable = forEach && forEach.command === undefined && isKnown(forEach);
  const listed = isListable ? await listItems(forEach, scope, sources).catch((error) => error) : undefined;
  if (listed instanceof Error && !(listed instanceof Failure)) throw listed;
  const items: Awaited<ReturnType<typeof listItems>> | undefined = Array.isArray(listed) ? listed : undefined;
  const source = listed instanceof Failure ? listed.message : (forEach?.command ?? "an earlier step's result");
  if (forEach && !items) planned.terms.push(`items known only when it runs: ${oneLine(source, 200)}`);
  // What is not known yet stays a placeholder.
  const unknown = items?.length ? /\{\{(?=\s*steps\.)/g : /\{\{(?=\s*(steps\.|item\b))/g;
  const template = (step.prompt ?? step.run)?.replace(unknown, "\\{{");
  const task = template && renderText(template, { ...scope, item: items?.[0]?.value }).trim();
  return { ...planned, task, items: forEach ? items?.map(({ label }) => label) : [id] };
}

function describe({ id, needs, terms, task, items }: Planned, { forEach }: Step): string {
  const count = forEach && items ? [plural(items.length, "item")] : [];
  const shown = forEach ? (items ?? []).slice(0, ITEMS_SHOWN_MAX) : [];
  return [
    `${id}${needs.length > 0 ? `, after ${needs.join(", ")}` : ""}: ${[...count, ...terms].join("; ")}`,
    ...(task ? [`  > ${oneLine(task, 300)}`] : []),
    ...shown.map((label, index) => `  ${id}-${index + 1}  ${label}`),
    ...(forEach && items && items.length > shown.length ? [`  and ${items.length - shown.length} more`] : []),
  ].join("\n");
}

function sourcesFrom({ service, asking, trees }: Here): Sources {
  return {
    ...asking,
    trees,
    atlas: { service: async () => service, privacy: async () => asking.privacy },
    run: () => Promise.reject(new Error("no command runs before the workflow does")),
  };
}

/** Refuses a misspelt symbol or folder. Only for a workflow whose steps make nothing that a later one looks up. */
export function checkClusters({ steps }: Workflow, inputs: Record<string, string>, flags: AtlasFlags): Promise<number> {
  return withAtlas(flags, async (here) => {
    if (here.settings.atlas?.enabled === false) return;
    for (const { forEach } of steps) {
      if (!forEach?.clusters) continue;
      await listItems(forEach, { inputs, steps: {} }, sourcesFrom(here)).catch((error) => {
        // Any other failure is the step's to report, as it may be over by then.
        if (!(error instanceof Failure) || error.kind === "usage") throw error;
      });
    }
  });
}

export function showPlan(workflow: Workflow, inputs: Record<string, string>, flags: AtlasFlags): Promise<number> {
  return withAtlas(flags, async (here) => {
    const sources = sourcesFrom(here);
    const steps: Planned[] = [];
    for (const step of workflow.steps) steps.push(await planOf(step, { inputs, steps: {} }, sources));
    here.bar.clear();
    if (flags.json) return printJson({ name: workflow.name, inputs, steps }, 2);
    print(`The plan for ${workflow.name}, by the files as they are now. Nothing was run.`);
    for (const [index, step] of workflow.steps.entries()) print(`\n${describe(steps[index] as Planned, step)}`);
  });
}
