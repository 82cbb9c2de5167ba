/** Text that is being written. It outlives reconnections, reloads and refusals. */
import type { VNode } from "preact";
import { useLayoutEffect, useRef } from "preact/hooks";
import { drafts } from "../model/drafts.ts";
import { useRedraw, useStore } from "./hooks.ts";
import { useScene } from "./scene.ts";

const CHARS_MAX = 100_000;

export interface Draft {
  text: string;
  isSending: boolean;
  canSend: boolean;
  write(text: string): void;
  /** The text is cleared only once `deliver` says that the host took it. */
  send(deliver: (text: string) => Promise<boolean>): Promise<void>;
}

export function useDraft(place: string): Draft {
  const key = `draft ${useScene().sessionId} ${place}`;
  const redraw = useRedraw();
  useStore(drafts);
  const isSending = drafts.isSending(key);
  const text = drafts.text(key);
  const canSend = !isSending && text.trim() !== "";
  const write = (next: string): void => {
    drafts.write(key, next);
    redraw();
  };
  const send: Draft["send"] = (deliver) => drafts.send(key, deliver);
  return { text, isSending, canSend, write, send };
}

interface FieldProps {
  draft: Draft;
  label: string;
  takesFocus?: boolean;
  onEnter(): void;
  onEscape?(): void;
}

export function DraftField({ draft, label, takesFocus, onEnter, onEscape }: FieldProps): VNode {
  const field = useRef<HTMLTextAreaElement>(null);
  useLayoutEffect(() => {
    if (!takesFocus) return;
    field.current?.focus();
    field.current?.parentElement?.scrollIntoView({ block: "nearest" });
  }, [takesFocus]);
  const onKeyDown = (event: KeyboardEvent): void => {
    if (event.key === "Escape") onEscape?.();
    // A phone's keyboard has no Shift+Enter, so there Enter makes a new line.
    if (event.key !== "Enter" || event.shiftKey || event.isComposing || matchMedia("(pointer: coarse)").matches) return;
    event.preventDefault();
    onEnter();
  };
  return (
    <textarea
      ref={field}
      rows={Math.min(6, draft.text.split("\n").length)}
      maxLength={CHARS_MAX}
      aria-label={label}
      placeholder={label}
      value={draft.text}
      readOnly={draft.isSending}
      onInput={(event) => draft.write(event.currentTarget.value)}
      onKeyDown={onKeyDown}
    />
  );
}
