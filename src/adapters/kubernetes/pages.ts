import { z } from 'zod';
import type { ApiServer } from './api-server.ts';
import { failure } from './status.ts';

const PAGE_SIZE = 250;

const Page = z.looseObject({
  metadata: z.object({ resourceVersion: z.string().default(''), continue: z.string().optional() }),
  items: z.array(z.unknown()),
});

export interface Listing {
  path: string;
  /** Completes "Kubernetes refused to list …". */
  what: string;
  selectors?: Record<string, string>;
  /** A custom kind that is not installed has no objects. */
  custom?: boolean;
}

export async function* listPages(
  api: ApiServer,
  { path, what, selectors, custom }: Listing,
  stop?: AbortSignal,
): AsyncGenerator<z.infer<typeof Page>> {
  let next = '';
  do {
    const query = { ...selectors, limit: String(PAGE_SIZE), continue: next };
    const response = await api.send({ method: 'GET', path, query }, stop);
    if (custom && response.code === 404) return;
    const page = Page.safeParse(response.body).data;
    if (!page) throw failure(response, `list ${what}`);
    yield page;
    next = page.metadata.continue ?? '';
  } while (next);
}
