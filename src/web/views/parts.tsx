/** Small pieces that many views use. */
import type { ComponentChildren, VNode } from "preact";
import { useState } from "preact/hooks";
import type { Member, MemberState } from "../../protocol/team.ts";
import type { Person } from "../../protocol/view.ts";
import { tagOf } from "../text/words.ts";
import { useScene } from "./scene.ts";

export type Tone = "busy" | "good" | "bad" | "warn" | "quiet";

const TONES: Record<MemberState, Tone> = {
  idle: "quiet",
  queued: "quiet",
  working: "busy",
  waiting: "quiet",
  paused: "warn",
  checking: "busy",
  finished: "good",
  merged: "good",
  refused: "bad",
  failed: "bad",
  stopped: "quiet",
  discarded: "quiet",
};

/** Waiting stands out only when it is for a person. */
export const toneOf = ({ state, action }: Member): Tone =>
  state === "waiting" && action.startsWith("for your") ? "warn" : TONES[state];

export function Badge({ tone, children }: { tone: Tone; children: ComponentChildren }): VNode {
  return <span class={`badge ${tone}`}>{children}</span>;
}

export function Who({ person }: { person: Person }): VNode {
  const tag = tagOf(person, useScene().people);
  return (
    <span class="who">
      <bdi>{person.name}</bdi> <span class={tag === "owner" ? "tag owner" : "tag"}>{tag}</span>
    </span>
  );
}

export function Counts({ added, removed }: { added: number; removed: number }): VNode {
  return (
    <span class="counts">
      <span class="plus">+{added}</span> <span class="minus">−{removed}</span>
    </span>
  );
}

export function Block({ title, children }: { title: string; children: ComponentChildren }): VNode {
  return (
    <section class="block">
      <h2>{title}</h2>
      {children}
    </section>
  );
}

export function Empty({ children }: { children: ComponentChildren }): VNode {
  return <p class="empty">{children}</p>;
}

interface FoldProps {
  class: string;
  summary: ComponentChildren;
  isOpenAtFirst?: boolean;
  /** Called only while it is open, so that what is folded costs nothing. */
  body(): ComponentChildren;
}

export function Fold({ class: name, summary, isOpenAtFirst = false, body }: FoldProps): VNode {
  const [isOpen, setOpen] = useState(isOpenAtFirst);
  return (
    <details class={name} open={isOpen} onToggle={(event) => setOpen(event.currentTarget.open)}>
      <summary>{summary}</summary>
      {isOpen && body()}
    </details>
  );
}

interface ActionProps {
  run(): Promise<unknown>;
  class?: string;
  disabled?: boolean;
  /** For what cannot be undone: the label of a second click. */
  confirm?: string;
  children: ComponentChildren;
}

/** A button that ignores clicks until its command has been answered. */
export function Action({ run, class: name, disabled, confirm, children }: ActionProps): VNode {
  const [state, setState] = useState<"ready" | "asking" | "running">("ready");
  const click = async (event: MouseEvent): Promise<void> => {
    // The second half of a double click confirms nothing.
    if (state === "running" || disabled || (state === "asking" && event.detail > 1)) return;
    if (confirm && state === "ready") return setState("asking");
    setState("running");
    await run();
    setState("ready");
  };
  return (
    <button
      type="button"
      class={state === "asking" ? "danger" : name}
      aria-disabled={disabled || state === "running"}
      onClick={click}
      onBlur={() => state === "asking" && setState("ready")}
    >
      {state === "asking" ? confirm : children}
    </button>
  );
}
