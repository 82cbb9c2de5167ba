/** Scrubs through the log. Its far end is the present. */
import type { VNode } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";
import { plural } from "../../base/text.ts";
import { clockOf } from "../text/words.ts";
import { useScene } from "./scene.ts";

const SETTLE_MS = 120;

export function Slider({ onMove, problem }: { onMove(at: number | undefined): void; problem?: string }): VNode {
  const { session, overview, facts, at } = useScene();
  const [thumb, setThumb] = useState<number | undefined>(undefined);
  const input = useRef<HTMLInputElement>(null);
  useEffect(() => {
    const timer = setTimeout(() => onMove(thumb), thumb === undefined ? 0 : SETTLE_MS);
    return () => clearTimeout(timer);
  }, [thumb]);
  const last = session.overview?.lastRecord ?? 1;
  const time = overview && overview.record === thumb ? ` · ${clockOf(overview.timeMs, "second")}` : "";
  const place = thumb === undefined ? "Live" : `Record ${thumb} of ${last}${time}`;
  const waiting = facts.approvals.size + facts.questions.size;
  const goLive = (): void => {
    setThumb(undefined);
    input.current?.focus();
  };
  return (
    <>
      <div class="slider">
        <label for="history">History</label>
        <input
          id="history"
          ref={input}
          type="range"
          min={1}
          max={last}
          value={thumb ?? last}
          aria-valuetext={place}
          style={{ "--filled": `${last > 1 ? (100 * ((thumb ?? last) - 1)) / (last - 1) : 100}%` }}
          onInput={({ currentTarget: { valueAsNumber } }) => setThumb(valueAsNumber < last ? valueAsNumber : undefined)}
        />
        <span class="live">{at === undefined ? "Live" : "Past"}</span>
      </div>
      {at !== undefined && (
        <div class="banner warn">
          <p class="grow">
            <strong>You are looking at the past.</strong>{" "}
            <span class="under small">
              {problem ?? place}
              {waiting > 0 && ` · ${plural(waiting, "request")} waiting now`}
            </span>
          </p>
          <button type="button" class="primary" onClick={goLive}>
            Back to live
          </button>
        </div>
      )}
    </>
  );
}
