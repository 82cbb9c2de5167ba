/** Sums a run's results up. The table, the page and the JSON all show this one value. */
import { type Measures, type Plan, type Result, readResult, type Trial, trialsOf } from "./results.ts";
import { type Estimate, mean, median, pairedDifference, passRate, sum } from "./statistics.ts";

export type TrialReport = Omit<Trial, "digest"> &
  Omit<Result, "digest" | "status"> & { status: Result["status"] | "pending" };

/** What cannot be known, such as the cost of a model without prices, is null. Errors count in none of the measures. */
export interface Summary {
  name: string;
  model: string;
  counts: Record<TrialReport["status"] | "timeout", number>;
  passRate: (Estimate & { tasks: number }) | null;
  cost: number | null;
  costPerTrial: number | null;
  tokensPerTrial: number | null;
  medianMs: number | null;
  toolCalls: number;
  toolErrors: number;
  /** The share of input tokens that the provider read from its cache. */
  cacheHits: number | null;
  childrenPerTrial: number | null;
}

export interface Comparison extends Estimate {
  name: string;
  against: string;
  /** Those that both have a verdict on. */
  tasks: number;
}

export interface Report extends Omit<Plan, "configurations" | "tasks"> {
  tasks: string[];
  configurations: Summary[];
  comparisons: Comparison[];
  trials: TrialReport[];
}

const isGraded = ({ status }: TrialReport): boolean => status === "passed" || status === "failed";

export const measuresOf = (trials: readonly TrialReport[]): Measures[] =>
  trials.flatMap(({ status, measures }) => (status !== "error" && measures) || []);

function verdictsByTask(trials: readonly TrialReport[]): Map<string, number[]> {
  const groups = Map.groupBy(trials.filter(isGraded), ({ task }) => task);
  return new Map([...groups].map(([task, own]) => [task, own.map(({ status }) => Number(status === "passed"))]));
}

function summarise(name: string, model: string, trials: readonly TrialReport[]): Summary {
  const counts = { passed: 0, failed: 0, predicted: 0, error: 0, pending: 0, timeout: 0 };
  for (const { status, ending } of trials) {
    counts[status]++;
    if (status !== "error" && ending === "timeout") counts.timeout++;
  }
  const all = measuresOf(trials);
  const total = (key: keyof Measures): number => sum(all.map((each) => each[key] ?? 0));
  const share = (part: number | null, whole: number): number | null => (part === null || !whole ? null : part / whole);
  const cost = all.length === 0 || all.some((each) => each.cost === null) ? null : total("cost");
  const verdicts = [...verdictsByTask(trials).values()];
  return {
    name,
    model,
    counts,
    passRate: verdicts.length > 0 ? { ...passRate(verdicts), tasks: verdicts.length } : null,
    cost,
    costPerTrial: share(cost, all.length),
    tokensPerTrial: share(total("input") + total("output"), all.length),
    medianMs: all.length > 0 ? median(all.map(({ ms }) => ms)) : null,
    toolCalls: total("toolCalls"),
    toolErrors: total("toolErrors"),
    cacheHits: share(total("cacheRead"), total("input")),
    childrenPerTrial: share(total("children"), all.length),
  };
}

function compare(name: string, against: string, trialsBy: (name: string) => TrialReport[]): Comparison[] {
  const others = verdictsByTask(trialsBy(against));
  const differences = [...verdictsByTask(trialsBy(name))].flatMap(([task, own]) => {
    const other = others.get(task);
    return other ? mean(own) - mean(other) : [];
  });
  return differences.length > 0 ? [{ name, against, tasks: differences.length, ...pairedDifference(differences) }] : [];
}

export function makeReport(out: string, plan: Plan): Report {
  const trials = trialsOf(plan).map((trial): TrialReport => {
    const result = readResult(out, trial);
    const { digest: _, ...known } = {
      ...trial,
      status: "pending" as const,
      ...(result?.digest === trial.digest && result),
    };
    return known;
  });
  const trialsBy = (name: string): TrialReport[] => trials.filter(({ configuration }) => configuration === name);
  const comparisons = plan.configurations.flatMap(({ name, model }, at, all) => {
    // A model's other settings are held against its first, and a model against the first model.
    const against = all.slice(0, at).find((each) => each.model === model) ?? all[0];
    return against && at > 0 ? compare(name, against.name, trialsBy) : [];
  });
  return {
    ...plan,
    tasks: plan.tasks.map(({ id }) => id),
    configurations: plan.configurations.map(({ name, model }) => summarise(name, model, trialsBy(name))),
    comparisons,
    trials,
  };
}
