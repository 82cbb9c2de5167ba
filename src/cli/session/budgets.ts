/** Budgets from the command line, the settings and the administrator. */
import { Failure } from "../../base/errors.ts";
import type { Budget, Budgets } from "../../log/schema.ts";
import type { Layer } from "../../settings/policy.ts";

const UNITS = ["usd", "tokens", "steps", "seconds"] as const;
const SCOPES = ["session", "child"] as const;

/** `null` takes away what an earlier flag set. */
export type BudgetFlag = Partial<Record<keyof Budget, number | null>>;

/** Undefined if it is not of the form usd=5,steps=100. */
export function parseBudget(text: string): BudgetFlag | undefined {
  const entries = text.split(",").map((item) => /^\s*(\w+)=(none|\d+(?:\.\d+)?)\s*$/.exec(item) ?? []);
  const isSound = entries.every(
    ([, unit, amount]) =>
      UNITS.some((each) => each === unit) && (amount === "none" || (Number(amount) > 0 && Number(amount) <= 1e12)),
  );
  return isSound
    ? Object.fromEntries(entries.map(([, unit, amount]) => [unit, amount === "none" ? null : Number(amount)]))
    : undefined;
}

function build(amountOf: (scope: keyof Budgets, unit: keyof Budget) => number | null | undefined): Budgets | undefined {
  const scopes = SCOPES.flatMap((scope) => {
    const amounts = UNITS.map((unit) => [unit, amountOf(scope, unit)] as const).filter(([, amount]) =>
      Number.isFinite(amount),
    );
    return amounts.length > 0 ? [[scope, Object.fromEntries(amounts)]] : [];
  });
  return scopes.length > 0 ? Object.fromEntries(scopes) : undefined;
}

/** What a flag gave stays with the session. Otherwise the lowest setting holds, and the administrator's caps them all. */
export function chooseBudgets(
  flags: { session?: BudgetFlag; child?: BudgetFlag },
  earlier: Budgets | undefined,
  layers: readonly Layer[],
): { budgets?: Budgets; given?: Budgets } {
  const given = build((scope, unit) => ({ ...earlier?.[scope], ...flags[scope] })[unit]);
  const budgets = build((scope, unit) => {
    const flagged = given?.[scope]?.[unit];
    const binding = layers.filter(({ origin }) => flagged === undefined || origin === "admin");
    return Math.min(
      flagged ?? Infinity,
      ...binding.map(({ settings }) => settings.budgets?.[scope]?.[unit] ?? Infinity),
    );
  });
  return { budgets, given };
}

const limitsMoney = (budgets: Budgets | undefined): boolean =>
  SCOPES.some((scope) => budgets?.[scope]?.usd !== undefined);

/** A budget in the settings is there for every model, a free local one included, so only a flag's is an error. */
export function checkPriced(
  model: string,
  { budgets, given }: ReturnType<typeof chooseBudgets>,
  warn: (text: string) => void,
): void {
  const problem = `The prices of ${model} are not known, so a budget in money cannot be kept.`;
  if (limitsMoney(given)) throw new Failure("configuration", `${problem} Use --budget tokens=AMOUNT,usd=none.`);
  if (limitsMoney(budgets)) warn(`${problem} Add one in tokens to the "budgets" setting.`);
}
