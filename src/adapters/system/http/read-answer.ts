const MIB = 1024 * 1024;

/** An outside system's answer as text. It is dropped as soon as it passes the limit. */
export async function readAnswer(
  body: AsyncIterable<Uint8Array> | null,
  limitMiB: number,
): Promise<string> {
  const chunks: Uint8Array[] = [];
  let size = 0;
  for await (const chunk of body ?? []) {
    size += chunk.length;
    if (size > limitMiB * MIB) throw new Error(`the answer is larger than ${limitMiB} MiB`);
    chunks.push(chunk);
  }
  return new TextDecoder().decode(Buffer.concat(chunks));
}

/** The whole lines of an answer that may never end. It is dropped as soon as one passes the limit. */
export async function* readLines(
  body: AsyncIterable<Buffer>,
  limitMiB: number,
): AsyncGenerator<string> {
  let [pieces, size] = [[] as Buffer[], 0];
  for await (const chunk of body) {
    for (let start = 0; start < chunk.length;) {
      const end = chunk.indexOf('\n', start);
      const piece = chunk.subarray(start, end < 0 ? undefined : end);
      size += piece.length;
      if (size > limitMiB * MIB)
        throw new Error(`a line of the answer is larger than ${limitMiB} MiB`);
      pieces.push(piece);
      if (end < 0) break;
      yield Buffer.concat(pieces).toString('utf8');
      [pieces, size, start] = [[], 0, end + 1];
    }
  }
}

/** Gives nothing for what is not JSON, such as a proxy's error page. */
export function parseJson(body: string): unknown {
  try {
    return JSON.parse(body);
  } catch {
    return undefined;
  }
}
