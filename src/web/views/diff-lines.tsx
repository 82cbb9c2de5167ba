/** One file's lines, with their comments. The file is one tab stop, and arrows move within it. */
import { Fragment, type VNode } from "preact";
import { useMemo, useRef, useState } from "preact/hooks";
import { head } from "../../base/text.ts";
import type { Comment, DiffAnchor } from "../../protocol/view.ts";
import { Coloured } from "../text/code.tsx";
import { highlight, languageOf, type Run } from "../text/highlight.ts";
import type { DiffLine, FileDiff } from "../text/patch.ts";
import { CommentCard } from "./comments.tsx";
import { DraftField, useDraft } from "./draft.tsx";
import { Action } from "./parts.tsx";
import { useScene } from "./scene.ts";

const LINES_PER_STEP = 600;
const LINE_CHARS_MAX = 1000;
const SIGNS = { added: "+", removed: "−", same: " " };
const MOVES: Record<string, number> = {
  ArrowDown: 1,
  ArrowUp: -1,
  PageDown: 20,
  PageUp: -20,
  End: Infinity,
  Home: -Infinity,
};

interface Row {
  kind: DiffLine["kind"];
  anchor: DiffAnchor;
  code: VNode;
  /** On the first line after lines that are left out. */
  heading?: string;
}

/** Each side of a hunk is coloured by itself, as the two together are not a program. */
function rowsOf({ path, hunks }: FileDiff, subagentId: string | undefined, linesMax: number): Row[] {
  const rows: Row[] = [];
  for (const hunk of hunks) {
    const lines = hunk.lines
      .slice(0, linesMax - rows.length)
      .map((line) => ({ ...line, code: head(line.text, LINE_CHARS_MAX) }));
    const coloured = (side: "old" | "new"): Run[][] =>
      highlight(lines.flatMap((line) => (line[side] === undefined ? [] : line.code)).join("\n"), languageOf(path));
    const sides = { old: coloured("old"), new: coloured("new") };
    for (const [index, { kind, code, text, ...numbers }] of lines.entries()) {
      const runs = { old: kind === "added" ? [] : sides.old.shift(), new: kind === "removed" ? [] : sides.new.shift() };
      const side = kind === "removed" ? "old" : "new";
      const line = numbers[side] ?? 0;
      rows.push({
        kind,
        anchor: { subagentId, path, side, line, code },
        code: <Coloured runs={[...(runs[side] ?? []), ...(code === text ? [] : [{ text: " …" }])]} />,
        heading: index === 0 && line > 1 ? hunk.heading : undefined,
      });
    }
  }
  return rows;
}

const placeOf = ({ side, line }: DiffAnchor): string => `${side} ${line}`;

function LineForm({ anchor, onClose }: { anchor: DiffAnchor; onClose(): void }): VNode {
  const { session } = useScene();
  const draft = useDraft(`line ${anchor.subagentId} ${anchor.path} ${placeOf(anchor)}`);
  const send = (): Promise<void> =>
    draft.send(async (text) => {
      const isSent = await session.act("divisi/comment/add", { text, anchor });
      if (isSent) onClose();
      return isSent;
    });
  return (
    <div class="comment">
      <DraftField
        draft={draft}
        label={`Your comment on line ${anchor.line}`}
        takesFocus
        onEnter={send}
        onEscape={onClose}
      />
      <div class="actions">
        <Action class="primary" disabled={!draft.canSend} run={send}>
          Add comment
        </Action>
        <button type="button" onClick={onClose}>
          Cancel
        </button>
      </div>
    </div>
  );
}

export function FileLines({ file, agent }: { file: FileDiff; agent?: string }): VNode {
  const { facts, at, nowMs } = useScene();
  const [linesMax, setLinesMax] = useState(LINES_PER_STEP);
  const [cursor, setCursor] = useState(0);
  const [open, setOpen] = useState<DiffAnchor | undefined>(undefined);
  const box = useRef<HTMLDivElement>(null);
  const rows = useMemo(() => rowsOf(file, agent, linesMax), [file, agent, linesMax]);
  const comments = [...facts.comments.values()].filter(
    ({ anchor, timeMs }) =>
      anchor?.path === file.path && anchor.subagentId === agent && (at === undefined || timeMs <= nowMs),
  );
  const left = file.hunks.reduce((sum, { lines }) => sum + lines.length, 0) - rows.length;
  const focus = (index: number): void =>
    box.current?.querySelectorAll<HTMLElement>(".number")[Math.max(0, Math.min(rows.length - 1, index))]?.focus();
  const move = (event: KeyboardEvent, index: number): void => {
    const step = MOVES[event.key];
    if (step === undefined) return;
    event.preventDefault();
    focus(index + step);
  };
  const close = (index: number): void => {
    setOpen(undefined);
    focus(index);
  };
  /** One whose line has since changed is not shown against other code. The People tab still has it. */
  const commentsOn = (line: DiffAnchor): Comment[] =>
    comments.filter(({ anchor }) => anchor && placeOf(anchor) === placeOf(line) && anchor.code === line.code);
  const draw = ({ kind, anchor, code, heading }: Row, index: number): VNode => (
    <Fragment key={placeOf(anchor)}>
      {heading !== undefined && <p class="hunk clip">⋮ {heading}</p>}
      <div class={`line ${kind}`}>
        <button
          type="button"
          class="number"
          tabIndex={index === Math.min(cursor, rows.length - 1) ? 0 : -1}
          aria-label={`Comment on ${kind === "same" ? "" : `${kind} `}line ${anchor.line}`}
          onFocus={() => setCursor(index)}
          onKeyDown={(event) => move(event, index)}
          onClick={() => setOpen(anchor)}
        >
          {anchor.line}
        </button>
        <span class="sign">{SIGNS[kind]}</span>
        <code>{code}</code>
      </div>
      {commentsOn(anchor).map((comment) => (
        <CommentCard key={comment.commentId} comment={comment} isOnItsLine />
      ))}
      {open && placeOf(open) === placeOf(anchor) && <LineForm anchor={open} onClose={() => close(index)} />}
    </Fragment>
  );
  const drawn = useMemo(() => rows.map(draw), [rows, cursor, open, comments.length]);
  return (
    <div ref={box} class="lines">
      {drawn}
      {left > 0 && (
        <button type="button" class="more" onClick={() => setLinesMax(linesMax + LINES_PER_STEP)}>
          Show more lines ({left} left)
        </button>
      )}
    </div>
  );
}
