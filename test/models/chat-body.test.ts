import { expect, test } from "bun:test";
import fc from "fast-check";
import type { Message } from "../../src/log/messages.ts";
import { encodeChat } from "../../src/models/chat/body.ts";
import { chatUsage } from "../../src/models/chat/dialects.ts";

const text = fc.string({ unit: "binary", maxLength: 30 });
const images = fc.constantFrom(undefined, [{ mediaType: "image/png", base64: "AAAA" }]);
const step = fc.record({
  text,
  images,
  model: fc.constantFrom("compat/mistral", "other/model"),
  ids: fc.uniqueArray(fc.constantFrom("a", "b", "c")),
  change: fc.constantFrom("none", "none", "none", "prune", "tuning", "system"),
});

test("a request that extends an earlier one has the bytes of one that is encoded whole, whatever changed", () => {
  const choice: any = { name: "compat/mistral", id: "mistral", provider: "compat" };
  const tools = [{ name: "t", description: "$& $'", parameters: {}, kind: "read" as const }];
  const property = fc.property(fc.array(step, { maxLength: 12 }), (steps) => {
    const tuning = { cacheKey: "", effort: undefined, outputTokens: 9, sendsReasoning: true };
    const request = {
      model: choice.name,
      system: "Be brief.",
      tools,
      messages: [{ role: "user", text: "Go" }] as Message[],
    };
    for (const { text, images, model, ids, change } of steps) {
      const calls = ids.map((id) => ({ type: "call" as const, id, name: "t", input: "{}" }));
      request.messages.push(
        { role: "assistant", model, parts: [{ type: "reasoning", text }, { type: "text", text }, ...calls] },
        ...ids.map((call) => ({ role: "tool" as const, call, name: "t", text, failed: false, images })),
        ...(ids.length % 2 === 0 ? [{ role: "user" as const, text, images }] : []),
      );
      if (change === "prune") request.messages[2] = { ...request.messages[2], text: "Gone" } as Message;
      if (change === "tuning") tuning.sendsReasoning = !tuning.sendsReasoning;
      if (change === "system") request.system += "!";
      const sent = Buffer.from(encodeChat(choice, request, tuning)).toString();
      expect(sent).toBe(Buffer.from(encodeChat(choice, structuredClone(request), tuning)).toString());
      expect(JSON.parse(sent).tools[0].function.description).toBe("$& $'");
    }
  });
  fc.assert(property, { seed: 1, numRuns: 200 });
});

test("only a known provider's total says how much was written", () => {
  const usage = { prompt_tokens: 100, completion_tokens: 5, total_tokens: 900 };
  expect(["compat", "xai"].map((provider) => chatUsage(usage, provider).outputTokens.total)).toEqual([5, 800]);
});
