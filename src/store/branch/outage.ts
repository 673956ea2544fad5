import { UserError } from '../../core/base/errors.ts';
import { SECOND } from '../../core/base/time.ts';
import type { Clock } from '../../ports/clock.ts';

/** How long a start waits for the forge, before it goes on with what it has on disk. */
const PATIENCE = 15 * SECOND;

/** Gives nothing if the forge fails or is slow to answer. A mistake in the set-up is still an error. */
export function unlessDown<T>(asking: Promise<T>, clock: Clock): Promise<T | undefined> {
  return new Promise((resolve, reject) => {
    const cancel = clock.at(clock.now() + PATIENCE, () => resolve(undefined));
    void asking
      .then(resolve, (error: unknown) =>
        error instanceof UserError ? reject(error) : resolve(undefined),
      )
      .finally(cancel);
  });
}
