/** The interactive OAuth login: authorization code with PKCE. Only `divisi mcp login` runs it. */

import {
  checkResourceAllowed,
  discoverOAuthServerInfo,
  exchangeAuthorization,
  extractWWWAuthenticateParams,
  type FetchLike,
  type OAuthServerInfo,
  registerClient,
  resourceUrlFromServerUrl,
  startAuthorization,
} from "@modelcontextprotocol/client";
import { Failure, messageOf } from "../base/errors.ts";
import type { Environment, Folders } from "../base/paths.ts";
import { oneLine } from "../base/text.ts";
import { isSecure } from "../base/url.ts";
import { within } from "../base/wait.ts";
import type { HttpServer } from "../settings/servers.ts";
import { expandVariables } from "../settings/variables.ts";
import { openCallback } from "./callback.ts";
import { type Login, tokenFields, withLoginLock, writeLogin } from "./logins.ts";
import { loginNetworkFor } from "./network.ts";
import { type Endpoint, titleOf } from "./target.ts";

const BROWSER_WAIT_MINUTES = 10;
const REASON_CHARS_MAX = 300;

export interface AuthorizeOptions {
  name: string;
  endpoint: Endpoint;
  oauth: HttpServer["oauth"];
  folders: Folders;
  env: Environment;
  /** Gets the page that the user must open. */
  show(url: string): void;
}

type Discovered = OAuthServerInfo & { resource: string; scope: string | undefined };

/** These addresses come from the server, and one is handed to the browser, which would open any scheme. */
function requireSecure(address: string | undefined): void {
  const url = URL.parse(address ?? "");
  if (address === undefined || (url && isSecure(url))) return;
  throw new Error(`${address.split("?")[0]} is not an https address, so the login would not be private`);
}

/** A server says where to log in when it turns a request away. */
async function discover({ endpoint, oauth }: AuthorizeOptions, fetchFn: FetchLike): Promise<Discovered> {
  requireSecure(new URL(endpoint.url).origin);
  const refusal = await fetchFn(endpoint.url, {
    method: "POST",
    headers: { ...endpoint.headers, "content-type": "application/json", accept: "application/json, text/event-stream" },
    body: JSON.stringify({ jsonrpc: "2.0", id: 0, method: "ping" }),
  });
  await refusal.body?.cancel();
  const { resourceMetadataUrl, scope } = extractWWWAuthenticateParams(refusal);
  requireSecure(resourceMetadataUrl?.href);
  const found = await discoverOAuthServerInfo(endpoint.url, { resourceMetadataUrl, fetchFn });
  const { resourceMetadata, authorizationServerMetadata: metadata } = found;
  if (!metadata && !resourceMetadata && refusal.status !== 401) throw new Error("it does not offer an OAuth login");
  for (const address of [found.authorizationServerUrl, metadata?.token_endpoint, metadata?.registration_endpoint])
    requireSecure(address);
  const own = resourceUrlFromServerUrl(endpoint.url);
  const resource = resourceMetadata?.resource ?? own.origin + own.pathname;
  // Otherwise one server could have the user fetch it a token for another.
  if (!checkResourceAllowed({ requestedResource: own, configuredResource: resource }))
    throw new Error(`it asks for a token for another server, ${resource}`);
  const scopes = oauth?.scopes ?? scope?.split(" ") ?? resourceMetadata?.scopes_supported ?? [];
  const offline = scopes.length > 0 && metadata?.scopes_supported?.includes("offline_access") ? ["offline_access"] : [];
  return { ...found, resource, scope: [...new Set([...scopes, ...offline])].join(" ") || undefined };
}

async function clientFor(
  { name, oauth, env }: AuthorizeOptions,
  { authorizationServerUrl, authorizationServerMetadata: metadata, scope }: Discovered,
  redirectUrl: string,
  fetchFn: FetchLike,
): Promise<Login["client"]> {
  const fill = (text: string): string => expandVariables(text, env, titleOf(name));
  if (oauth?.clientId)
    return { client_id: fill(oauth.clientId), client_secret: oauth.clientSecret && fill(oauth.clientSecret) };
  if (metadata && !metadata.registration_endpoint)
    throw new Failure(
      "configuration",
      `${titleOf(name)} does not let programs register themselves. Register one with its provider, with the redirect address http://127.0.0.1:PORT/callback, and set "oauth": { "clientId": "...", "callbackPort": PORT }.`,
    );
  const clientMetadata = {
    client_name: "Divisi",
    application_type: "native",
    redirect_uris: [redirectUrl],
    grant_types: ["authorization_code", "refresh_token"],
    response_types: ["code"],
    token_endpoint_auth_method: "none",
  };
  return registerClient(authorizationServerUrl, { metadata, clientMetadata, scope, fetchFn });
}

async function obtainLogin(options: AuthorizeOptions): Promise<Login> {
  const fetchFn = loginNetworkFor(options.name, options.env);
  const found = await discover(options, fetchFn);
  const { authorizationServerUrl: issuer, authorizationServerMetadata: metadata, resource, scope } = found;
  await using callback = openCallback(options.oauth?.callbackPort);
  const client = await clientFor(options, found, callback.url, fetchFn);
  const shared = { metadata, clientInformation: client, resource };
  const { authorizationUrl, codeVerifier } = await startAuthorization(issuer, {
    ...shared,
    redirectUrl: callback.url,
    scope,
    state: callback.state,
  });
  requireSecure(authorizationUrl.href);
  options.show(authorizationUrl.href);
  if (!(await within(BROWSER_WAIT_MINUTES * 60_000, callback.answer)))
    throw new Error(`nobody finished it within ${BROWSER_WAIT_MINUTES} minutes`);
  const answer = await callback.answer;
  const authorizationCode = answer.get("code");
  if (!authorizationCode) throw new Error(`it was refused (${answer.get("error") ?? "no reason given"})`);
  const tokens = await exchangeAuthorization(issuer, {
    ...shared,
    authorizationCode,
    iss: answer.get("iss") ?? undefined,
    codeVerifier,
    redirectUri: callback.url,
    fetchFn,
  });
  return {
    version: 1,
    issuer,
    tokenEndpoint: metadata?.token_endpoint ?? new URL("/token", issuer).href,
    authMethods: metadata?.token_endpoint_auth_methods_supported,
    resource,
    client,
    ...tokenFields(tokens),
  };
}

/** An earlier login stays unless this one succeeds. */
export async function authorize(options: AuthorizeOptions): Promise<void> {
  const { name, folders, endpoint } = options;
  const login = await obtainLogin(options).catch((error: unknown) => {
    if (error instanceof Failure) throw error;
    const reason = oneLine(messageOf(error), REASON_CHARS_MAX);
    throw new Failure(
      "failed",
      `The login to ${titleOf(name)} failed: ${reason}. Check its "url" and "oauth", and try again.`,
    );
  });
  await withLoginLock(folders, endpoint.url, () => writeLogin(folders, endpoint.url, login));
}
