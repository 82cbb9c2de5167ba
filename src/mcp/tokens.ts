/** Hands out stored access tokens, and renews each once however many calls and processes find it expired. */
import { Failure } from "../base/errors.ts";
import type { Environment, Folders } from "../base/paths.ts";
import { type Login, loginAdvice, readLogin, tokenFields, withLoginLock, writeLogin } from "./logins.ts";
import { loginNetworkFor } from "./network.ts";
import { titleOf } from "./target.ts";

/** OAuth's ways of saying that this login will never work again. */
const FINAL_REFUSALS = ["invalid_grant", "invalid_client", "unauthorized_client", "invalid_scope", "access_denied"];

export class Tokens {
  readonly #folders: Folders;
  readonly #env: Environment;
  readonly #renewals = new Map<string, Promise<string>>();
  /** Names, by secret. One that was replaced may still be valid, so it stays. */
  readonly #used = new Map<string, string>();

  constructor(folders: Folders, env: Environment) {
    this.#folders = folders;
    this.#env = env;
  }

  /** Read for each request, so that a login or logout elsewhere takes effect at once. */
  async current(server: string, url: string): Promise<string | undefined> {
    const login = readLogin(this.#folders, url);
    if (!login) return undefined;
    const token = this.#use(server, login);
    if (!login.refreshToken || Date.now() < (login.renewAt ?? Infinity)) return token;
    // It may have some life left. If not, the server's refusal brings the failure out.
    return this.renew(server, url, token).catch(() => token);
  }

  /** No caller can cancel it: a refresh token may work only once, so the answer must be stored. */
  renew(server: string, url: string, stale: string): Promise<string> {
    const key = `${url} ${stale}`;
    const renewal =
      this.#renewals.get(key) ??
      withLoginLock(this.#folders, url, () => this.#refresh(server, url, stale)).finally(() =>
        this.#renewals.delete(key),
      );
    this.#renewals.set(key, renewal);
    return renewal;
  }

  settled(): Promise<unknown> {
    return Promise.allSettled(this.#renewals.values());
  }

  secrets(): Record<string, string> {
    return Object.fromEntries([...this.#used].map(([secret, name]) => [name, secret]));
  }

  #use(server: string, { accessToken, refreshToken, client }: Login): string {
    for (const secret of [accessToken, refreshToken, client.client_secret]) {
      if (secret && !this.#used.has(secret)) this.#used.set(secret, `${server} login ${this.#used.size + 1}`);
    }
    return accessToken;
  }

  async #refresh(server: string, url: string, stale: string): Promise<string> {
    const login = readLogin(this.#folders, url);
    if (login && login.accessToken !== stale) return this.#use(server, login);
    if (!login?.refreshToken) throw loginAdvice(server, "has a login that has expired");
    const { OAuthError, refreshAuthorization } = await import("@modelcontextprotocol/client");
    const tokens = await refreshAuthorization(login.issuer, {
      metadata: {
        issuer: login.issuer,
        token_endpoint: login.tokenEndpoint,
        token_endpoint_auth_methods_supported: login.authMethods,
        authorization_endpoint: login.issuer,
        response_types_supported: ["code"],
      },
      clientInformation: login.client,
      refreshToken: login.refreshToken,
      resource: login.resource,
      fetchFn: loginNetworkFor(server, this.#env),
    }).catch((error: unknown) => {
      if (error instanceof OAuthError && FINAL_REFUSALS.includes(error.code))
        throw loginAdvice(server, "has a login that has expired or was revoked");
      const cause = error instanceof Failure ? error.message : `${titleOf(server)} could not renew its login.`;
      throw new Failure("failed", `${cause} The login is kept: try again later.`);
    });
    const renewed = { ...login, ...tokenFields(tokens) };
    writeLogin(this.#folders, url, renewed);
    return this.#use(server, renewed);
  }
}
