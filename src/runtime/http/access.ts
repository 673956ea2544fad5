import { UserError } from '../../core/base/errors.ts';

/** What a monitoring server, or the gateway before it, wants to see on each request. */
export interface Access {
  /** The whole value of the Authorization header. It comes before `token`. */
  authorization?: string;
  /** A bearer token. */
  token?: string;
  /** Whose data it is, on a server that many share, such as Mimir or Loki. */
  tenant?: string;
}

export function accessHeaders(
  product: string,
  { authorization, token, tenant }: Access,
): Record<string, string> {
  const [whole, bearer] = [authorization?.trim(), token?.trim()];
  // Fetch would quote a malformed header, and so the secret, in its error.
  if (whole && !/^\w+ [ -~]+$/.test(whole))
    throw new UserError(
      `The ${product} authorization must be one line with a scheme, such as "Bearer …" or "Basic …".`,
    );
  if (bearer && !/^[ -~]+$/.test(bearer))
    throw new UserError(`The ${product} token must be one line of plain ASCII text.`);
  return {
    ...(bearer && { authorization: `Bearer ${bearer}` }),
    ...(whole && { authorization: whole }),
    ...(tenant !== undefined && { 'x-scope-orgid': tenant }),
  };
}

/** What to check when a server gives this status in place of an answer. */
export function suspectOf(status: number): string {
  return status === 401 || status === 403 ? 'token or authorization, and its tenant' : 'address';
}
