import { useEffect, useLayoutEffect, useReducer, useRef, useState } from "preact/hooks";
import { messageOf } from "../../base/errors.ts";
import { Lost } from "../model/dial.ts";
import { Refresher } from "../model/refresher.ts";
import type { Store } from "../model/store.ts";

const QUERY_PAUSE_MS = 2000;

export function useRedraw(): () => void {
  const [, count] = useReducer((draws: number, _: undefined) => draws + 1, 0);
  return () => count(undefined);
}

export function useStore(store: Store): void {
  const redraw = useRedraw();
  useLayoutEffect(() => store.watch(redraw), [store]);
}

export function useEvent(target: EventTarget, name: string, listener: () => void): void {
  const latest = useRef(listener);
  latest.current = listener;
  useEffect(() => {
    const call = (): void => latest.current();
    target.addEventListener(name, call);
    return () => target.removeEventListener(name, call);
  }, [target, name]);
}

/** Redraws each second while `isRunning`. */
export function useTicks(isRunning: boolean): void {
  const redraw = useRedraw();
  useEffect(() => {
    const timer = isRunning ? setInterval(redraw, 1000) : undefined;
    return () => clearInterval(timer);
  }, [isRunning]);
}

interface Query<Value> {
  /** What is asked about. The last answer stays on show until the next, unless this changes. */
  subject: string;
  /** When one changes, it is asked again at once, and a reply to the earlier question is dropped. */
  terms: unknown[];
  /** When it changes, it is asked again before long. */
  version?: number;
  ask(): Promise<Value>;
}

export function useQuery<Value>({ subject, terms, version, ask }: Query<Value>): { value?: Value; problem?: string } {
  const [answer, setAnswer] = useState<{ subject: string; value?: Value; problem?: string } | undefined>(undefined);
  const current = useRef<{ refresher: Refresher; version?: number } | undefined>(undefined);
  useEffect(() => {
    let isWanted = true;
    const refresher = new Refresher(async () => {
      try {
        const value = await ask();
        if (isWanted) setAnswer({ subject, value });
      } catch (error) {
        if (isWanted && !(error instanceof Lost)) setAnswer({ subject, problem: messageOf(error) });
      }
    }, QUERY_PAUSE_MS);
    current.current = { refresher, version };
    refresher.poke();
    return () => {
      isWanted = false;
      refresher.stop();
    };
  }, [subject, ...terms]);
  useEffect(() => {
    if (!current.current || current.current.version === version) return;
    current.current.version = version;
    current.current.refresher.poke();
  }, [version]);
  return answer?.subject === subject ? answer : {};
}
