import { z } from 'zod';
import type { ApiServer } from './api-server.ts';
import { failure } from './status.ts';

const PAGE_SIZE = 250;

const Page = z.looseObject({
  metadata: z.object({ resourceVersion: z.string().default(''), continue: z.string().optional() }),
  // An empty list of metadata has `null`.
  items: z
    .array(z.unknown())
    .nullable()
    .transform((items) => items ?? []),
});

export interface Listing {
  path: string;
  /** Completes "Kubernetes refused to list …". */
  what: string;
  selectors?: Record<string, string>;
  /** A custom kind that is not installed has no objects. */
  custom?: boolean;
  pageSize?: number;
  /** The form of a page, if not whole objects. */
  accept?: string;
}

/** The server checks permissions first, so it refuses even a kind that it lacks. Anyone may ask what a group has. */
async function isMissing(
  api: ApiServer,
  path: string,
  code: number,
  stop?: AbortSignal,
): Promise<boolean> {
  if (code !== 403) return code === 404;
  const group = path.split('/').slice(0, 4).join('/');
  return (await api.send({ method: 'GET', path: group }, stop)).code === 404;
}

export async function* listPages(
  api: ApiServer,
  { path, what, selectors, custom, pageSize = PAGE_SIZE, accept }: Listing,
  stop?: AbortSignal,
): AsyncGenerator<z.infer<typeof Page>> {
  let next = '';
  do {
    const query = { ...selectors, limit: String(pageSize), continue: next };
    const response = await api.send({ method: 'GET', path, query, accept }, stop);
    if (custom && (await isMissing(api, path, response.code, stop))) return;
    const page = Page.safeParse(response.body).data;
    if (!page) throw failure(response, `list ${what}`);
    yield page;
    next = page.metadata.continue ?? '';
  } while (next);
}
