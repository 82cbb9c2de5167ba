import type { VNode } from "preact";
import { formatDuration } from "../../base/text.ts";
import { type TimeScale, timeScale } from "../model/time-scale.ts";
import { clockOf } from "../text/words.ts";
import { Empty, toneOf } from "./parts.tsx";
import { useScene } from "./scene.ts";

export function Axis({ scale: { fromMs, toMs, isShortened } }: { scale: TimeScale }): VNode {
  return (
    <p class="axis">
      <span>{clockOf(fromMs, "second")}</span>
      {isShortened && <span>idle time shortened</span>}
      <span>{clockOf(toMs, "second")}</span>
    </p>
  );
}

export function Timeline(): VNode {
  const { overview, team, nowMs } = useScene();
  if (!overview?.spans.length) return <Empty>No agent has run yet.</Empty>;
  const scale = timeScale(overview.spans, nowMs);
  return (
    <div class="figure timeline">
      {team.members.map((member) => {
        const { name } = member;
        const spans = overview.spans.filter(({ agent }) => agent === name);
        const ranMs = spans.reduce((sum, { fromMs, toMs = nowMs }) => sum + Math.max(0, toMs - fromMs), 0);
        const start = spans[0] ? `, from ${clockOf(spans[0].fromMs, "second")}` : "";
        return (
          <div key={name} class="lane">
            <span class="clip">{name}</span>
            <div class="track" role="img" aria-label={`${name} ran for ${formatDuration(ranMs)}${start}`}>
              {spans.map(({ fromMs, toMs }) => (
                <span
                  key={fromMs}
                  class={`bar ${toMs === undefined && toneOf(member) !== "warn" ? "busy" : toneOf(member)}`}
                  title={`${clockOf(fromMs, "second")}, for ${formatDuration((toMs ?? nowMs) - fromMs)}`}
                  style={{ left: `${scale.percentAt(fromMs)}%`, right: `${100 - scale.percentAt(toMs ?? nowMs)}%` }}
                />
              ))}
            </div>
          </div>
        );
      })}
      <Axis scale={scale} />
    </div>
  );
}
