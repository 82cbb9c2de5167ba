import type { Overview } from "../../protocol/sharing.ts";

/** A longer pause is drawn this short, or a night of waiting would squeeze the work into a sliver. */
const IDLE_MS_MAX = 30_000;

export interface TimeScale {
  fromMs: number;
  toMs: number;
  isShortened: boolean;
  /** From 0 to 100. */
  percentAt(timeMs: number): number;
}

export function timeScale(spans: Overview["spans"], nowMs: number): TimeScale {
  const sorted = spans.toSorted((a, b) => a.fromMs - b.fromMs);
  const fromMs = sorted[0]?.fromMs ?? nowMs;
  const cuts: { atMs: number; lengthMs: number }[] = [];
  let toMs = fromMs;
  for (const span of sorted) {
    if (span.fromMs - toMs > IDLE_MS_MAX)
      cuts.push({ atMs: toMs + IDLE_MS_MAX, lengthMs: span.fromMs - toMs - IDLE_MS_MAX });
    toMs = Math.max(toMs, span.toMs ?? nowMs);
  }
  const drawnMs = (timeMs: number): number =>
    cuts.reduce((ms, { atMs, lengthMs }) => ms - Math.min(lengthMs, Math.max(0, timeMs - atMs)), timeMs - fromMs);
  const wholeMs = Math.max(1, drawnMs(toMs));
  const percentAt = (timeMs: number): number => Math.min(100, Math.max(0, (100 * drawnMs(timeMs)) / wholeMs));
  return { fromMs, toMs, isShortened: cuts.length > 0, percentAt };
}
