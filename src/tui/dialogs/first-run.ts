/** Choosing a model, and trusting a folder. */
import { messageOf } from "../../base/errors.ts";
import { webUrl } from "../../base/url.ts";
import type { ProviderChoice } from "../../protocol/setup.ts";
import { green, red } from "../draw/style.ts";
import type { Ui } from "../ui.ts";
import { askLine, type Choice, pick } from "./dialogs.ts";

const NAMES: Record<string, string> = {
  anthropic: "Anthropic",
  openai: "OpenAI",
  google: "Google",
  meta: "Meta",
  openrouter: "OpenRouter",
  deepinfra: "DeepInfra",
  deepseek: "DeepSeek",
  xai: "xAI",
};

function toChoice(value: ProviderChoice): Choice<ProviderChoice> {
  const { provider, baseUrl, models } = value;
  if (baseUrl) return { value, label: `Local server at ${baseUrl}`, aside: "running now" };
  return provider === "compat"
    ? { value, label: "Another server", aside: "Chat Completions" }
    : { value, label: NAMES[provider] ?? provider.replace(/^./, (first) => first.toUpperCase()), aside: models[0] };
}

async function askForAddress(ui: Ui): Promise<string | undefined> {
  for (let text: string | undefined; ; text = "That is no address: it must start with http:// or https://.") {
    const address = await askLine(ui, { title: "The server's address", text, placeholder: "http://127.0.0.1:8080/v1" });
    if (!address || webUrl(address)) return address;
  }
}

async function askForModel(ui: Ui): Promise<{ model: string; apiKey?: string; baseUrl?: string } | undefined> {
  const { providers } = await ui.client.query("divisi/providers", {});
  const chosen = await pick(ui, {
    title: "Choose a provider",
    text: "Divisi needs a model to work with.",
    choices: providers.map(toChoice),
  });
  if (!chosen) return undefined;
  const { provider, models } = chosen;
  const needsAddress = provider === "compat" && !chosen.baseUrl;
  const baseUrl = needsAddress ? await askForAddress(ui) : chosen.baseUrl;
  if (needsAddress && !baseUrl) return undefined;
  const own = {
    placeholder: models.length > 0 ? "or type another model's id" : "the model's id",
    toValue: (text: string) => text,
  };
  const id = await pick(ui, {
    title: "Choose a model",
    choices: models.map((value) => ({ value, label: value })),
    own,
  });
  if (!id) return undefined;
  const text = `It is stored in a file that only you can read.${needsAddress ? " Leave it empty if the server needs none." : ""}`;
  const apiKey = chosen.baseUrl ? "" : await askLine(ui, { title: "Paste your API key", text, isSecret: true });
  return apiKey === undefined ? undefined : { model: `${provider}/${id}`, apiKey: apiKey || undefined, baseUrl };
}

/** Resolves with the model that was set up, or nothing if the user gave up. */
export async function logIn(ui: Ui): Promise<string | undefined> {
  for (;;) {
    const choice = await askForModel(ui);
    if (!choice) return undefined;
    try {
      await ui.client.command("divisi/login", choice);
      await ui.loadEnvironment();
      ui.conversation.say(`Saved. ${choice.model} is now your default model.`, green);
      return choice.model;
    } catch (error) {
      ui.conversation.say(messageOf(error), red);
    }
  }
}

export async function askForTrust(ui: Ui, folder: string): Promise<void> {
  const trusted = await pick(ui, {
    title: "Trust this folder?",
    text: `${folder}\nIts .divisi/settings.json, now or in future, could run commands and change where your key is sent. Divisi works either way.`,
    choices: [
      { value: true, label: "Yes, apply its settings" },
      { value: false, label: "No, ignore its settings" },
    ],
    cancelHint: "ask next time",
  });
  if (trusted === undefined) return;
  await ui.client.command("divisi/trust", { trusted });
  await ui.loadEnvironment();
}
