/** Real Chromium, with a context of its own for each visitor. */
import { type Browser, chromium, type Locator, type Page } from "playwright-core";

const executablePath = Bun.which("chromium") ?? Bun.which("chromium-browser") ?? undefined;
export const hasChromium = executablePath !== undefined;

export const SIZES = {
  desktop: { viewport: { width: 1280, height: 800 } },
  phone: { viewport: { width: 360, height: 740 }, isMobile: true, hasTouch: true, deviceScaleFactor: 2 },
};

export function launch(): Promise<Browser> {
  const args = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"];
  return chromium.launch({ executablePath, args });
}

export interface Visitor {
  page: Page;
  /** Uncaught errors, breaches of the content security policy, and requests to any other origin. */
  faults: string[];
}

export async function visit(
  browser: Browser,
  url: string,
  name: string,
  size: keyof typeof SIZES = "desktop",
): Promise<Visitor> {
  const context = await browser.newContext({ ...SIZES[size], locale: "en-GB", reducedMotion: "reduce" });
  context.setDefaultTimeout(30_000);
  const page = await context.newPage();
  const faults: string[] = [];
  page.on("pageerror", (error) => faults.push(error.message));
  page.on("console", (message) => /Content Security|Trusted/i.test(message.text()) && faults.push(message.text()));
  page.on("request", (request) => new URL(request.url()).origin !== new URL(url).origin && faults.push(request.url()));
  await page.goto(url);
  await page.getByLabel("Your name").fill(name);
  await page.keyboard.press("Enter");
  return { page, faults };
}

export const button = (within: Page | Locator, name: string | RegExp): Locator =>
  within.getByRole("button", { name, exact: true });

export const chat = (page: Page): Locator => page.getByRole("region", { name: "Conversation" });

export const sees = (within: Page | Locator, text: string | RegExp): Promise<void> =>
  within.getByText(text).first().waitFor();

export const openTab = (page: Page, name: string): Promise<void> => button(page.getByRole("navigation"), name).click();

export async function say(page: Page, text: string): Promise<void> {
  await page.getByLabel("Message the lead").fill(text);
  await button(page, "Send").click();
}

export async function handOver(owner: Page, guest: Page): Promise<void> {
  await button(guest, "Ask for control").click();
  await button(owner, "Grant").click();
  await sees(guest, "You are driving");
}
