import { readFile } from 'node:fs/promises';
import http from 'node:http';
import https from 'node:https';
import { KubeConfig, type Cluster, type User } from '@kubernetes/client-node';
import { messageOf } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import { proxyFor } from '../system/proxy/route.ts';
import { isSocks, parseProxy } from '../system/proxy/rules.ts';
import { credentialFrom, type Plugin } from './plugin.ts';

/** Shorter than the idle limits of common load balancers, which drop connections silently. */
const IDLE_LIMIT = 30 * SECOND;

/** With what kubectl reads of a user, and the library drops or handles otherwise. */
export interface FullUser extends User {
  tokenFile?: string;
  plugin?: Plugin;
  impersonateGroups?: string[];
  impersonateUid?: string;
}

export interface FullCluster extends Cluster {
  /** What the kubeconfig holds about this cluster for a credential plugin. */
  pluginConfig?: unknown;
}

type Options = https.RequestOptions & { headers?: http.OutgoingHttpHeaders };

/** A kubeconfig that signs requests in, and routes them, as kubectl does. */
export class Connection extends KubeConfig {
  #proxy: Promise<URL | undefined> | undefined;
  /** It pools by certificate, so a credential that rotates gets new connections. */
  #pool: Promise<http.Agent> | undefined;
  #lastToken: string | undefined;

  /** The library calls this for a WebSocket, which gets a connection of its own. */
  override async applyToHTTPSOptions(options: Options): Promise<void> {
    await this.#apply(options, () => this.#newAgent({}));
  }

  /** Gives what to call if the server does not accept the credentials. */
  prepare(options: Options): Promise<(() => void) | undefined> {
    const pooling = { keepAlive: true, timeout: IDLE_LIMIT };
    return this.#apply(options, () => (this.#pool ??= this.#newAgent(pooling)));
  }

  async #apply(
    options: Options,
    agent: () => Promise<http.Agent>,
  ): Promise<(() => void) | undefined> {
    const proxy = await (this.#proxy ??= this.#findProxy());
    await super.applyToHTTPSOptions(options);
    // The library makes a new agent each time. Only SOCKS needs that one.
    if (!proxy || !isSocks(proxy)) options.agent = await agent();
    return this.#signIn(options);
  }

  get #cluster(): FullCluster {
    const cluster = this.getCurrentCluster();
    if (!cluster) throw new Error('the context names no cluster');
    return cluster;
  }

  async #findProxy(): Promise<URL | undefined> {
    const { server, proxyUrl } = this.#cluster;
    const proxy = proxyUrl
      ? parseProxy(proxyUrl, "the kubeconfig's proxy-url")
      : await proxyFor(process.env, new URL(server));
    // With the "h" the library, like kubectl, has the proxy look the server's name up.
    if (proxy && isSocks(proxy))
      Object.assign(this.#cluster, { proxyUrl: proxy.href.replace(/^socks5:/, 'socks5h:') });
    return proxy;
  }

  async #newAgent(options: http.AgentOptions): Promise<http.Agent> {
    const [proxy, server] = [await this.#proxy, new URL(this.#cluster.server)];
    if (!proxy) return new (server.protocol === 'http:' ? http : https).Agent(options);
    const { tunnellingAgent } = await import('../system/proxy/agents.ts');
    return tunnellingAgent(proxy, server, options);
  }

  async #signIn(options: Options): Promise<(() => void) | undefined> {
    const user: FullUser | null = this.getCurrentUser();
    const { tokenFile, plugin, impersonateGroups, impersonateUid } = user ?? {};
    const headers = (options.headers ??= {});
    if (impersonateGroups?.length) headers['Impersonate-Group'] = impersonateGroups;
    if (impersonateUid) headers['Impersonate-Uid'] = impersonateUid;
    if (tokenFile) headers.Authorization = `Bearer ${await this.#readToken(tokenFile)}`;
    if (!plugin || headers.Authorization || options.auth || options.cert) return undefined;

    const { server, tlsServerName, skipTLSVerify, proxyUrl, pluginConfig } = this.#cluster;
    const { token, clientCertificateData, clientKeyData, forget } = await credentialFrom(plugin, {
      server,
      'tls-server-name': tlsServerName,
      'insecure-skip-tls-verify': skipTLSVerify || undefined,
      'certificate-authority-data': (options.ca as Buffer | undefined)?.toString('base64'),
      'proxy-url': proxyUrl?.replace(/^socks5h:/, 'socks5:'),
      config: pluginConfig ?? null,
    });
    if (token) headers.Authorization = `Bearer ${token}`;
    if (clientKeyData) Object.assign(options, { cert: clientCertificateData, key: clientKeyData });
    return forget;
  }

  /** Read each time, since it is rotated. The last one serves while the file is being replaced. */
  async #readToken(file: string): Promise<string> {
    try {
      const token = (await readFile(file, 'utf8')).trim();
      if (!token) throw new Error(`${file} is empty`);
      return (this.#lastToken = token);
    } catch (error) {
      const fallback = this.#lastToken ?? this.getCurrentUser()?.token;
      if (fallback) return fallback;
      throw new Error(`the kubeconfig's tokenFile gave no token: ${messageOf(error)}`, {
        cause: error,
      });
    }
  }
}
