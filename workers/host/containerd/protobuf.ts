/** A protobuf message, read without its schema: the few fields that matter are asked for by number. */
export class Message {
  private readonly fields: { number: number; value: Buffer | number }[] = [];

  constructor(bytes: Buffer = Buffer.alloc(0)) {
    let offset = 0;
    const varint = (): number => {
      let value = 0;
      for (let scale = 1; ; scale *= 128) {
        const byte = bytes.readUInt8(offset++);
        value += (byte & 0x7f) * scale;
        if (byte < 0x80) return value;
      }
    };
    const take = (length: number): Buffer => bytes.subarray(offset, (offset += length));
    while (offset < bytes.length) {
      const tag = varint();
      const wireType = tag & 7;
      const value = wireType === 0 ? varint() : take(wireType === 2 ? varint() : wireType === 1 ? 8 : 4);
      this.fields.push({ number: tag >>> 3, value });
    }
  }

  private buffers(number: number): Buffer[] {
    return this.fields.flatMap((field) =>
      field.number === number && Buffer.isBuffer(field.value) ? [field.value] : [],
    );
  }

  messages(number: number): Message[] {
    return this.buffers(number).map((bytes) => new Message(bytes));
  }

  message(number: number): Message {
    return new Message(this.buffers(number)[0]);
  }

  text(number: number): string {
    return this.buffers(number)[0]?.toString() ?? '';
  }

  integer(number: number): number {
    return Number(this.fields.find((field) => field.number === number)?.value ?? 0);
  }
}
