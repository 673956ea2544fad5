import { Agent, buildConnector, Dispatcher, ProxyAgent, setGlobalDispatcher } from 'undici';
import { proxyHeaders, tunnel } from './agents.ts';
import { proxyFor } from './route.ts';
import { isSocks, type Variables } from './rules.ts';

function dispatcherFor(proxy: URL | undefined, { protocol }: URL): Dispatcher {
  if (!proxy) return new Agent();
  if (isSocks(proxy)) return new ProxyAgent(proxy.href.replace(/^socks5h/, 'socks5'));
  if (protocol === 'http:')
    return new ProxyAgent({ uri: proxy.origin, headers: proxyHeaders(proxy), proxyTunnel: false });
  // With undici's own tunnel, fetch would report a proxy's refusal as a cancelled request.
  const secure = buildConnector({});
  return new Agent({
    connect(wanted, done) {
      tunnel(proxy, `${new URL(`https://${wanted.host ?? ''}`).hostname}:${wanted.port || '443'}`)
        .then((socket) => secure({ ...wanted, httpSocket: socket as never }, done))
        .catch((error: unknown) => done(error as Error, null));
    },
  });
}

/** From here on, every `fetch` of this process goes where `proxyFor` says. */
export function routeFetch(variables: Variables): void {
  const dispatchers = new Map<string, Dispatcher>();
  const router = new Dispatcher();
  router.dispatch = (options, handler) => {
    const url = new URL(options.origin ?? '');
    proxyFor(variables, url)
      .then((proxy) => {
        const key = `${url.protocol} ${proxy?.href ?? ''}`;
        const dispatcher = dispatchers.get(key) ?? dispatcherFor(proxy, url);
        dispatchers.set(key, dispatcher);
        dispatcher.dispatch(options, handler);
      })
      // eslint-disable-next-line @typescript-eslint/no-deprecated -- the only one that Node.js 20's fetch has
      .catch((error: unknown) => handler.onError?.(error as Error));
    return true;
  };
  setGlobalDispatcher(router);
}
