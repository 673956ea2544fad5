import type { IncomingMessage, ServerResponse } from 'node:http';

/** Where a forge tells `pullcord run` that something has changed. */
export interface ForgeWebhook {
  path: string;
  /** The largest delivery that the forge sends. */
  maxBytes: number;
  /** Checks the signature of `body`, and answers. */
  handle(request: IncomingMessage, response: ServerResponse, body: Buffer): Promise<unknown>;
}
