import { Refusal } from '../model/refusal.ts';

const DEFAULT_PAGE_SIZE = 30;
const MAX_ITEMS_BY_NUMBER = 1000;

/** One page of the items, and the Link header that leads to the others. Any `key` but `page` is a cursor. */
export function paginate(site, url, items, key = 'page') {
  const asked = Number(url.searchParams.get('per_page')) || DEFAULT_PAGE_SIZE;
  const size = Math.min(asked, site.settings.maxPageSize);
  const numbered = Number(url.searchParams.get('page'));
  if (key !== 'page' && numbered * size > MAX_ITEMS_BY_NUMBER) {
    throw new Refusal(
      422,
      'Pagination with the page parameter is not supported for large datasets',
    );
  }
  const page = Number(url.searchParams.get(key)) || numbered || 1;
  const last = Math.ceil(items.length / size);
  const targets = {
    ...(page > 1 && key === 'page' && { prev: page - 1, first: 1 }),
    ...(page < last && { next: page + 1, ...(key === 'page' && { last }) }),
  };
  const links = Object.entries(targets).map(([relation, number]) => {
    const target = new URL(url);
    target.searchParams.set(key, number);
    return `<${target}>; rel="${relation}"`;
  });
  return { items: items.slice((page - 1) * size, page * size), link: links.join(', ') };
}

/** Orders issues, pull requests or comments as the `sort` and `direction` parameters ask. */
export function ordered(items, sort, direction) {
  const field = sort === 'updated' ? 'updatedAt' : 'createdAt';
  const ascending = items.toSorted((a, b) => a[field].localeCompare(b[field]) || a.id - b.id);
  return direction === 'asc' ? ascending : ascending.reverse();
}
