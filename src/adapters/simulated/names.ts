import { digest } from '../../core/base/json.ts';

/** The characters that Kubernetes uses in generated names. */
const ALPHABET = 'bcdfghjklmnpqrstvwxz2456789';

/** Looks random, but follows from `seed`, so that a run replays exactly. */
export function generatedName(seed: unknown, length: number): string {
  return [...Buffer.from(digest(seed, 2 * length), 'hex')]
    .map((byte) => ALPHABET.charAt(byte % ALPHABET.length))
    .join('');
}
