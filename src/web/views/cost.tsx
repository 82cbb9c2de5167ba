/** Cost over time, or tokens where the model has no known price. */
import type { VNode } from "preact";
import { formatCost, formatTokens } from "../../base/text.ts";
import type { Overview } from "../../protocol/sharing.ts";
import type { Spend } from "../../protocol/team.ts";
import { timeScale } from "../model/time-scale.ts";
import { Block, Empty } from "./parts.tsx";
import { useScene } from "./scene.ts";
import { Axis } from "./timeline.tsx";

function Chart({ overview: { spend, spans }, isPriced }: { overview: Overview; isPriced: boolean }): VNode {
  const { nowMs } = useScene();
  const scale = timeScale(
    [...spans, ...spend.map(({ timeMs }) => ({ agent: "", fromMs: timeMs, toMs: timeMs }))],
    nowMs,
  );
  const points = spend.map(({ timeMs, tokens, usd = 0 }) => ({ timeMs, value: isPriced ? usd : tokens }));
  const most = Math.max(...points.map(({ value }) => value));
  const format = (value: number): string => (isPriced ? formatCost(value) : formatTokens(Math.round(value)));
  const steps = points.map(({ timeMs, value }) => `H${scale.percentAt(timeMs)}V${100 - (100 * value) / (most || 1)}`);
  const line = `M0 100${steps.join("")}H100`;
  return (
    <div class="figure chart">
      <p class="levels">
        <span>{format(most)}</span>
        <span>{format(most / 2)}</span>
        <span>0</span>
      </p>
      <svg
        viewBox="0 0 100 100"
        preserveAspectRatio="none"
        role="img"
        aria-label={`A running total that rises to ${format(most)}`}
      >
        <path class="rules" d="M0 0H100M0 50H100M0 100H100" />
        <path class="area" d={`${line}V100Z`} />
        <path class="curve" d={line} />
      </svg>
      <Axis scale={scale} />
    </div>
  );
}

function SpendRow({ name, usage, isPriced }: { name: string; usage: Spend; isPriced: boolean }): VNode {
  return (
    <tr>
      <th scope="row">{name}</th>
      <td>{formatTokens(usage.input)}</td>
      <td>{formatTokens(usage.cacheRead ?? 0)}</td>
      <td>{formatTokens(usage.output)}</td>
      {isPriced && <td>{usage.cost === undefined ? "unknown" : formatCost(usage.cost)}</td>}
    </tr>
  );
}

export function Cost(): VNode {
  const { overview, team } = useScene();
  const isPriced = overview?.spend.at(-1)?.usd !== undefined;
  return (
    <>
      <Block title={isPriced ? "Cost over time" : "Tokens over time"}>
        {overview?.spend.length ? (
          <Chart overview={overview} isPriced={isPriced} />
        ) : (
          <Empty>No model has replied yet.</Empty>
        )}
        {!isPriced && !!overview?.spend.length && <p class="small muted">The model has no known price.</p>}
      </Block>
      <Block title={team.usage.estimated ? "By agent, estimated" : "By agent"}>
        <div class="figure">
          <table class="spend">
            <thead>
              <tr>
                {["Agent", "In", "Cached", "Out", ...(isPriced ? ["Cost"] : [])].map((title) => (
                  <th scope="col">{title}</th>
                ))}
              </tr>
            </thead>
            <tbody>
              {team.members.map(({ name, usage }) => (
                <SpendRow key={name} name={name} usage={usage} isPriced={isPriced} />
              ))}
            </tbody>
            <tfoot>
              <SpendRow name="Total" usage={team.usage} isPriced={isPriced} />
            </tfoot>
          </table>
        </div>
      </Block>
    </>
  );
}
