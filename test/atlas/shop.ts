/** A small project with a call graph, namesakes and tests. */
export const SHOP = {
  "README.md": "# Shop\n\nOrders are priced by computeTotal.\n",
  "src/money.ts": `/** An amount in the smallest unit. */
export interface Money {
  cents: number;
  currency: string;
}

export function addMoney(a: Money, b: Money): Money {
  if (a.currency !== b.currency) throw new Error("cannot add amounts of different currencies");
  return { cents: a.cents + b.cents, currency: a.currency };
}
`,
  "src/cart/total.ts": `import { addMoney, type Money } from "../money.ts";

export function computeTotal(prices: Money[]): Money {
  const total = prices.reduce(addMoney);
  return total;
}

export function computeAverage(prices: Money[]): Money {
  const total = prices.reduce(addMoney);
  return { ...total, cents: total.cents / prices.length };
}
`,
  "src/cart/basket.ts": `import { computeTotal } from "./total.ts";

export class Basket {
  prices = [];

  render(): string {
    // computeTotal is cheap.
    return String(computeTotal(this.prices).cents);
  }
}
`,
  "src/checkout.ts": `import { Basket } from "./cart/basket.ts";

export function checkOut(basket: Basket): string {
  return basket.render();
}
`,
  "src/mail/letter.ts": `export class Letter {
  render(): string {
    return "Dear customer, your parcel has left the warehouse";
  }
}
`,
  "tools/retry.py": `def retry_with_backoff(call, attempts):
    for attempt in range(attempts):
        call()


def give_up():
    raise SystemExit(1)
`,
  "test/total.test.ts": `import { computeTotal } from "../src/cart/total.ts";

test("sums the prices", () => {
  expect(computeTotal([{ cents: 1, currency: "EUR" }]).cents).toBe(1);
});
`,
  "test/checkout.test.ts": `import { checkOut } from "../src/checkout.ts";

test("checks out", () => checkOut(basket));
`,
};
