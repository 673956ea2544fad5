import { namesProxy } from '../adapters/system/proxy/rules.ts';

/** The library is loaded only where there is a proxy, so that others pay nothing for it. */
export async function useProxies(): Promise<void> {
  if (namesProxy(process.env))
    (await import('../adapters/system/proxy/fetch.ts')).routeFetch(process.env);
}
