// The numbers and the deltas in a pack, as gitformat-pack(5) gives them.

export class Cursor {
  position = 0;
  readonly bytes: Buffer;

  constructor(bytes: Buffer) {
    this.bytes = bytes;
  }

  byte(): number {
    return this.bytes.readUInt8(this.position++);
  }

  take(length: number): Buffer {
    return this.bytes.subarray(this.position, (this.position += length));
  }

  /** Seven bits at a time, the lowest first. */
  size(): number {
    const byte = this.byte();
    return (byte & 0x7f) + (byte & 0x80 ? this.size() * 128 : 0);
  }

  /** Seven bits at a time, the highest first, and with no two ways to write a number. */
  distance(higher = -1): number {
    const byte = this.byte();
    const value = (higher + 1) * 128 + (byte & 0x7f);
    return byte & 0x80 ? this.distance(value) : value;
  }

  /** Only those of its bytes follow whose bit is set. */
  sparse(present: number, bytes: number): number {
    let value = 0;
    for (let place = 0; place < bytes; place++)
      if (present & (1 << place)) value += this.byte() * 256 ** place;
    return value;
  }
}

export function sizeAfter(delta: Buffer): number {
  const cursor = new Cursor(delta);
  cursor.size();
  return cursor.size();
}

export function applyDelta(base: Buffer, delta: Buffer): Buffer {
  const cursor = new Cursor(delta);
  const [, size] = [cursor.size(), cursor.size()];
  const parts: Buffer[] = [];
  while (cursor.position < delta.length) {
    const command = cursor.byte();
    const from = command & 0x80 ? cursor.sparse(command, 4) : undefined;
    parts.push(
      from === undefined
        ? cursor.take(command)
        : base.subarray(from, from + (cursor.sparse(command >> 4, 3) || 0x10000)),
    );
  }
  return Buffer.concat(parts, size);
}
