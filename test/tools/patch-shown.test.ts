import { expect, test } from "bun:test";
import { toolCallOf } from "../../src/acp/tool-calls.ts";
import type { Item } from "../../src/protocol/view.ts";
import { renderItem } from "../../src/tui/draw/items.ts";

const input = `*** Begin Patch
*** Update File: a.py
*** Move to: b.py
@@ def run():
-    pass
+    go()
*** Add File: new.txt
+hello
*** Delete File: old.txt
*** End Patch`;
const item = {
  itemId: "1",
  kind: "toolCall",
  tool: "apply_patch",
  status: "completed",
  args: JSON.stringify({ input }),
} as Item;

test("the terminal names a patch's files and shows its lines", () => {
  const [heading, ...lines] = renderItem(item, 80, false).map(Bun.stripANSI);
  expect(heading).toEndWith(" a.py → b.py, new.txt, old.txt");
  expect(lines.map((line) => line.slice(4))).toEqual([
    "a.py → b.py",
    "⋮ def run():",
    "-     pass",
    "+     go()",
    "new.txt (new)",
    "+ hello",
    "old.txt (deleted)",
  ]);
});

test("an editor gets a diff for each hunk, or the reason why the patch failed", () => {
  expect(toolCallOf(item, "/p")).toMatchObject({
    kind: "edit",
    locations: [{ path: "/p/b.py" }, { path: "/p/new.txt" }],
    content: [
      { content: { text: "Move `a.py` to `b.py`." } },
      { type: "diff", path: "/p/b.py", oldText: "    pass\n", newText: "    go()\n" },
      { type: "diff", path: "/p/new.txt", oldText: null, newText: "hello\n" },
      { content: { text: "Delete `old.txt`." } },
    ],
  });
  const failed = toolCallOf({ ...item, status: "failed", visibleOutput: "Nothing changed" }, "/p");
  expect(failed.content).toMatchObject([{ content: { text: expect.stringContaining("Nothing changed") } }]);
});
