import { promises as disk } from 'node:fs';
import { deflateSync } from 'node:zlib';
import type { PromiseFsClient } from 'isomorphic-git';
import { writeWhole } from '../../runtime/write-whole.ts';
import type { ObjectFiles } from './object-files.ts';
import { headerOf, type StoredObject } from './stored.ts';

/** A crash must not leave half of a file. */
export const fs = { promises: { ...disk, writeFile: writeWhole } };

/** At every call, isomorphic-git reads no file to see if it gets a promise. An error is slow to make. */
function readFile(path?: string, options?: BufferEncoding): Promise<unknown> {
  return path === undefined ? Promise.resolve() : disk.readFile(path, options);
}

function oidAt(path: string | undefined): string | undefined {
  return /\/objects\/([\da-f]{2})\/([\da-f]{38})$/
    .exec(path ?? '')
    ?.slice(1)
    .join('');
}

const ABSENT = Object.assign(new Error('There is no sound copy.'), { code: 'ENOENT' });

/**
 * Shows isomorphic-git every sound object as a loose one, and nothing else. So it never loads a pack
 * whole, and it writes an object again where the copy is damaged, rather than build on that.
 * Where `isCopy`, loose objects are not flushed: what a power cut spoils is cloned again.
 */
export function soundObjectsFs(files: ObjectFiles, isCopy: boolean): PromiseFsClient {
  function orObject<A extends unknown[]>(
    plain: (path: string, ...rest: A) => Promise<unknown>,
    present: (object: StoredObject) => unknown,
  ) {
    return async (path: string, ...rest: A): Promise<unknown> => {
      const oid = oidAt(path);
      if (oid === undefined) return plain(path, ...rest);
      const object = await files.read(oid).catch(() => undefined);
      if (!object) throw ABSENT;
      return present(object);
    };
  }

  return {
    promises: {
      ...fs.promises,
      writeFile: (path: string, data: string | Uint8Array) =>
        writeWhole(path, data, { flush: !isCopy || oidAt(path) === undefined }),
      readdir: (path: string) =>
        path.endsWith('/objects/pack') ? Promise.resolve([]) : disk.readdir(path),
      stat: orObject(disk.stat, () => true),
      readFile: orObject(readFile, (object) =>
        deflateSync(Buffer.concat([headerOf(object), object.content]), { level: 0 }),
      ),
    },
  };
}
