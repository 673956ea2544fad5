import { createHash, timingSafeEqual } from 'node:crypto';
import type { IncomingMessage } from 'node:http';

export const MIB = 1024 * 1024;

export class HttpError extends Error {
  readonly status: number;

  constructor(status: number, message: string) {
    super(message);
    this.status = status;
  }
}

/** With Basic authentication the token is the password, and the user can be anyone. */
export function demandToken({ headers }: IncomingMessage, token: string): void {
  const [, scheme, value = ''] = /^(Bearer|Basic) +(.*)$/i.exec(headers.authorization ?? '') ?? [];
  const given =
    scheme?.toLowerCase() === 'basic'
      ? (/:(.*)/s.exec(Buffer.from(value, 'base64').toString())?.[1] ?? '')
      : value;
  const hash = (text: string): Buffer => createHash('sha256').update(text).digest();
  if (!timingSafeEqual(hash(given), hash(token)))
    throw new HttpError(
      401,
      'Send the alert token as "Authorization: Bearer TOKEN", or as the password of Basic authentication.',
    );
}

/** Nearly every body is smaller. */
export const LARGE_BODY = 256 * 1024;

/** The part of an endpoint's memory that large bodies may fill, so that they keep out no small one. */
const SHARE_OF_LARGE = 0.75;

/** Reads a body, and counts it as held until `use` has ended. */
type BodyReader = <T>(request: IncomingMessage, use: (body: Buffer) => Promise<T>) => Promise<T>;

/** Bytes count as they come, so a sender that announces a body and then stalls holds nothing. */
export function bodyReader(limits: { each: number; together: number }): BodyReader {
  const tooLarge = (): HttpError =>
    new HttpError(413, `The body is larger than ${limits.each / MIB} MiB.`);
  let held = 0;

  return async (request, use) => {
    if (Number(request.headers['content-length']) > limits.each) throw tooLarge();
    const chunks: Buffer[] = [];
    let size = 0;
    try {
      await new Promise<void>((resolve, reject) => {
        function take(chunk: Buffer): void {
          chunks.push(chunk);
          size += chunk.length;
          held += chunk.length;
          const room = limits.together * (size > LARGE_BODY ? SHARE_OF_LARGE : 1);
          if (size <= limits.each && held <= room) return;
          request.off('data', take);
          chunks.length = 0;
          // Alertmanager retries a 5xx and nothing else.
          const crowded = 'Too many requests are arriving at once. Try again shortly.';
          reject(size > limits.each ? tooLarge() : new HttpError(503, crowded));
        }
        const cutShort = (): void => reject(new HttpError(400, 'The request was cut short.'));
        request.on('data', take).on('end', resolve).on('error', cutShort);
        if (request.destroyed) cutShort();
      });
      return await use(Buffer.concat(chunks.splice(0)));
    } finally {
      held -= size;
    }
  };
}
