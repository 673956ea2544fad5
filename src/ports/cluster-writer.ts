import type { Json } from '../core/base/json.ts';
import type { PatchOperation } from '../core/base/path.ts';
import type { Duration } from '../core/base/time.ts';
import type { ObjectRef } from '../core/kinds/objects.ts';

interface Write {
  target: ObjectRef;
  /** The server validates and admits the write, and stores nothing. */
  dryRun: boolean;
  /** The server's words could quote a sealed value, so an error gives only the fields at fault. */
  sealed?: boolean;
}

export interface Creation extends Write {
  object: Json;
}

export interface Deletion extends Write {
  /** The object as it was read. The write applies to no other identity or version. */
  expect: { uid: string; resourceVersion: string };
}

export interface Patch extends Deletion {
  operations: PatchOperation[];
  /** Who the API server records as having set the fields. Left out, it is `pullcord`. */
  fieldManager?: string;
}

export interface PodCommand {
  pod: ObjectRef<'Pod'>;
  container: string;
  argv: string[];
  timeout: Duration;
}

export interface ClusterWriter {
  /**
   * Runs a command, with no shell. `output` is the start of what it printed. A `Refusal` means that
   * it never began; after any other error, a timeout included, it may have run or still be running.
   */
  exec(command: PodCommand): Promise<{ exitCode: number; output: string }>;
  /**
   * Applies all of the patch or none of it. `conflict` means that the object has changed or gone.
   * A `Refusal` means that nothing was written; after any other error the write may have happened.
   */
  patch(patch: Patch): Promise<'applied' | 'conflict'>;
  /** As `patch`, but `conflict` means that the name is taken. */
  create(creation: Creation): Promise<'applied' | 'conflict'>;
  /** As `patch`. What the object owns goes afterwards, and its finalizers may keep it for a while. */
  delete(deletion: Deletion): Promise<'applied' | 'conflict'>;
}
