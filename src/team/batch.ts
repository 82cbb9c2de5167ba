/** The first half of a merge, which changes nothing: it finds the children whose work passes together. */

import type { EffectContext } from "../agent/effect.ts";
import { freshLeadTree } from "../agent/snapshots.ts";
import { Failure } from "../base/errors.ts";
import { FLAGGED, UNCHECKED } from "../base/remarks.ts";
import { listOf } from "../base/text.ts";
import { quoted } from "../checks/checks.ts";
import { changedManifests } from "../checks/manifests.ts";
import type { Draft } from "../log/schema.ts";
import { type Child, checksOf, childNamed, hasUnmergedWork, limitsOf, type Merge } from "../log/state.ts";
import { admitChanges } from "../policy/files.ts";
import { CHECKER } from "../workspace/workspace.ts";
import { Checker } from "./checker.ts";
import { combine } from "./combine.ts";
import { hooksObjection } from "./merge-hooks.ts";
import { describeSize } from "./reports.ts";
import { remarksOn } from "./review.ts";
import { isAcceptable, type Report, validate, whole } from "./validate.ts";
import { hasGivenUp, REPORT_AGAIN } from "./verdict.ts";

export const IN_PLAN_MODE = "The user has turned plan mode on, so nothing can land. Merge it once that is off.";

type Reason = Draft<"merge.refused">["reason"];

/** A child, and the tree with its work and that of all before it. */
interface Link {
  child: Child;
  tree: string;
  lockfiles: string[];
}

/** Why the rules keep this work out, if they do. */
async function objectionTo(
  { services, signal }: EffectContext,
  { name, base, tree = base }: Child,
): Promise<string | undefined> {
  const { gate, workspaces } = services;
  try {
    const paths = (await workspaces.trees.diff(base, tree)).map(({ path }) => path);
    return await admitChanges(gate, { agent: name, signal, reason: "Its work is being merged." }, paths);
  } catch (error) {
    if (error instanceof Failure && error.kind === "configuration") return error.message;
    throw error;
  }
}

class Batch {
  readonly #context: EffectContext;
  readonly #isForced: boolean;
  readonly #commands: string[];
  readonly #checker: Checker;
  readonly #accepted: Link[] = [];
  #unsettled = 0;
  #from = "";
  /** On the last of `#accepted`. */
  #report: Report | undefined;
  /** The refusal that left nobody, and so ends the merge. */
  #ending: Draft | undefined;

  constructor(context: EffectContext, isForced: boolean) {
    this.#context = context;
    this.#isForced = isForced;
    this.#commands = isForced ? [] : checksOf(context.state);
    this.#checker = new Checker(context, CHECKER, "");
  }

  async run(children: Child[]): Promise<Draft> {
    this.#unsettled = children.length;
    let pending: Child[] = [];
    for (const child of children) if (await this.#admits(child)) pending.push(child);
    if (pending.length > 0) this.#from = await freshLeadTree(this.#context);
    while (pending.length > 0) pending = await this.#sift(pending);
    if (this.#ending) return this.#ending;
    const validated = await this.#validated();
    // Turning the checks off starts a merge afresh, but turning them on does not.
    const isOutdated = !this.#isForced && checksOf(this.#context.state).length > this.#commands.length;
    return isOutdated ? new Batch(this.#context, false).run(this.#accepted.map(({ child }) => child)) : validated;
  }

  async #admits(child: Child): Promise<boolean> {
    if (!hasUnmergedWork(child)) return this.#refuse(child, "empty", "It has no changes that are not already merged.");
    if (this.#context.state.planMode) return this.#refuse(child, "busy", IN_PLAN_MODE);
    const objection = await objectionTo(this.#context, child);
    if (objection) return this.#refuse(child, "conflict", objection);
    const refusal = await hooksObjection(this.#context, child);
    return refusal ? this.#refuse(child, "review", refusal) : true;
  }

  /** Settles at least one child, and returns the rest. */
  async #sift(children: Child[]): Promise<Child[]> {
    const chain: Link[] = [];
    const deferred: Child[] = [];
    for (const child of children) {
      const combined = await combine(this.#context, child, chain.at(-1)?.tree ?? this.#report?.tree ?? this.#from);
      if ("tree" in combined) chain.push({ child, ...combined });
      // What it conflicts with may yet be refused.
      else if (chain.length > 0) deferred.push(child);
      else await this.#refuse(child, "conflict", combined.problem, combined.isRepairable);
    }
    const settled = chain.length > 0 ? await this.#bisect(chain) : 0;
    const rest = [...chain.slice(settled).map(({ child }) => child), ...deferred];
    return children.filter((child) => rest.includes(child));
  }

  /** Accepts the longest start of the chain that passes, and refuses the child after it. Returns how many that is. */
  async #bisect(chain: Link[]): Promise<number> {
    const earlier = [...this.#accepted];
    let [good, bad] = [0, chain.length + 1];
    for (let length = chain.length; good < chain.length; length = Math.ceil((good + bad) / 2)) {
      // Only the failure that will be blamed on a child is worth a second run.
      const isLast = length === good + 1;
      const report = await this.#try([...earlier, ...chain.slice(0, length)], !isLast);
      if (isAcceptable(report)) {
        this.#accepted.push(...chain.slice(good, length));
        this.#report = report;
        good = length;
        if (good === bad) break;
      } else if (report.isGeneral || isLast) {
        const blamed = chain.slice(good, report.isGeneral ? undefined : length);
        for (const { child } of blamed) await this.#blame(child, report);
        return good + blamed.length;
      } else bad = length;
    }
    return good;
  }

  async #try(links: Link[], isHasty: boolean): Promise<Report> {
    const { tree, child } = links.at(-1) as Link;
    const checks = whole(this.#commands);
    const needsWorktree = checks.length > 0 || links.some(({ lockfiles }) => lockfiles.length > 0);
    const manifests = needsWorktree ? await this.#manifestsIn(links, tree) : [];
    this.#checker.agent = child.name;
    return validate(this.#checker, { base: this.#from, tree, manifests, checks, isHasty, mustPass: child.mustPass });
  }

  async #manifestsIn(links: Link[], tree: string): Promise<string[]> {
    const changed = await changedManifests(this.#context.services.workspaces.trees, this.#from, tree);
    return [...new Set([...changed, ...links.flatMap(({ lockfiles }) => lockfiles)])];
  }

  #blame(child: Child, { status, text }: Report): Promise<false> {
    if (status === "setup") return this.#refuse(child, "setup", text);
    // One that could not pass by itself has already had its rounds.
    const hasTried = child.verdict?.tree === child.tree && child.verdict?.status === "failed";
    return this.#refuse(child, "checks", `With its changes added to the workspace, ${text}`, !hasTried);
  }

  async #refuse(child: Child, reason: Reason, text: string, isRepairable = false): Promise<false> {
    const { state, record } = this.#context;
    const { name: agent, repairs } = child;
    const mayRepair = !child.halt && !child.command && !hasGivenUp(child) && state.turn?.status === "running";
    let draft: Draft = { agent, type: "merge.refused", reason, text };
    if (isRepairable && mayRepair && repairs < (limitsOf(state).team?.repairs ?? 0)) {
      const evidence = text.replace(/ If those are not yours.*/, "");
      const request = `The merge queue has sent your work back. ${evidence}\n\nYour copy now has the others' work too. Make yours fit it, without undoing theirs or weakening a test; it is then queued again. If that cannot be done, change nothing and say why. ${REPORT_AGAIN}`;
      draft = { agent, type: "merge.returned", reason: reason === "checks" ? reason : "conflict", text: request };
    } else if (repairs > 0)
      draft.text += `\nIt was sent back ${repairs === 1 ? "once" : `${repairs} times`} to repair this.`;
    if (--this.#unsettled > 0) await record(draft);
    else this.#ending = draft;
    return false;
  }

  #describeChecks({ status, text, excused }: Report): string {
    const { state } = this.#context;
    if (status === "unchecked") {
      const skipped = state.skipChecks ? "the user has turned the checks off." : "no checks are configured.";
      return `${UNCHECKED} ${this.#isForced ? "the user forced it." : text ? `no check could judge it. ${text}` : skipped}`;
    }
    const passed = this.#commands.filter((command) => !excused.includes(command));
    const summary =
      status === "old" ? "No new failure showed." : `Checks passed on the combined tree: ${quoted(passed)}.`;
    return `${summary} ${text}`.trimEnd();
  }

  async #validated(): Promise<Draft> {
    const { trees } = this.#context.services.workspaces;
    const { findWeakening } = await import("../checks/weakening.ts");
    const report = this.#report as Report;
    const { status, tree: to, excused } = report;
    const steps = [];
    let before = this.#from;
    for (const link of this.#accepted) {
      const { child, lockfiles } = link;
      const isLast = link === this.#accepted.at(-1);
      const tree = isLast ? to : link.tree;
      const [size, flags, manifests] = await Promise.all([
        trees.size(before, tree),
        findWeakening(trees, before, tree),
        changedManifests(trees, before, tree),
      ]);
      const text = [
        `${describeSize(size)}.`,
        // The remarks are about them all, and are made once.
        this.#describeChecks(isLast || status === "unchecked" ? report : { ...report, text: "" }),
        child.conflicts.length > 0 &&
          `It settled conflicts in ${listOf(child.conflicts)}: tell the user to review those.`,
        lockfiles.length > 0 && `Regenerated after a conflict: ${listOf(lockfiles)}.`,
        manifests.length > 0 && `Dependencies changed (${listOf(manifests)}): tell the user to reinstall them.`,
        flags.length > 0 && `${FLAGGED} it ${flags.join("; ")}.`,
        ...remarksOn(child),
      ];
      steps.push({
        name: child.name,
        tree,
        text: text.filter(Boolean).join(" "),
        flags: flags.length > 0 ? flags : undefined,
      });
      before = tree;
    }
    const manifests = await this.#manifestsIn(this.#accepted, to);
    return {
      agent: steps[0]?.name ?? "",
      type: "merge.validated",
      from: this.#from,
      to,
      checked: status !== "unchecked",
      manifests: manifests.length > 0 ? manifests : undefined,
      text: steps[0]?.text ?? "",
      status,
      excused: excused.length > 0 ? excused : undefined,
      remarks: report.text || undefined,
      steps,
    };
  }
}

export function validateMerge(context: EffectContext, { entries }: Merge): Promise<Draft> {
  const isForced = entries.some(({ force }) => force);
  return new Batch(context, isForced).run(entries.flatMap(({ name }) => childNamed(context.state, name) ?? []));
}
