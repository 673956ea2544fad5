import { decodeRecord, encodeRecord, RecordError } from '../../../core/api/v1/codec.ts';
import { Outcome } from '../../../core/api/v1/execution.ts';
import { redactUnder } from '../../../store/redact.ts';
import type { Reconciler } from '../job.ts';

// An undo comes before its record, so its stamp carries the outcome that called for it. Whichever
// replica finds the stamp can then record why. Base64 makes it one word that mentions nobody.

export async function noteOf({ records }: Reconciler, outcome: Outcome): Promise<string> {
  const reason = await redactUnder(records.latest, outcome.reason);
  return Buffer.from(encodeRecord(Outcome, { ...outcome, reason })).toString('base64');
}

/** Others can write to a target too, so a note that cannot be read is passed over. */
export function readNote(note: string): Outcome | undefined {
  try {
    return decodeRecord(Outcome, 'A note', Buffer.from(note, 'base64').toString());
  } catch (error) {
    if (error instanceof RecordError) return undefined;
    throw error;
  }
}
