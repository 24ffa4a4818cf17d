// The other half of compression.py.
function decompress(input, runs) {
  const out = new Uint8Array(runs.reduce((sum, run) => sum + run[2], 0));
  const logits = new Float64Array(1 << 22), counts = new Float64Array(1 << 22), slots = new Int32Array(6);
  const bucket = (size) => Math.min(Math.floor(6 * Math.sqrt(size)), 63), times = Math.imul;
  let low = 0, high = 0xffffffff, code = new DataView(input.buffer).getUint32(0), read = 4, at = 0;
  runs.forEach(([, , length, , width], run) => {
    const columns = new Float64Array(width || 1);
    let recent = 0, history = 0;
    for (let place = 0; place < length; place++) {
      const column = place % columns.length, near = bucket(recent), above = bucket(columns[column]);
      const contexts = width
        ? [run + 1, 1024 + near, 2048 + above, 4096 + 64 * near + above, 8192 + 64 * run + near, (1 << 20) | (Math.min(column, 9) << 6) | near]
        : [0, history & 0xff, history & 0xffff, history & 0xffffff, history, history & 0xffff00];
      let node = width ? 0 : 1;
      while (node < 256) {
        let total = 0;
        for (let number = 0; number < 6; number++) {
          const mixed = times(contexts[number], 0x2f0b4c47) + times(node * 16 + number * 2 + (width > 0), 0x27d4eb2f);
          total += logits[(slots[number] = times(mixed ^ (mixed >>> 15), 0x2c1b3c6d) >>> 10)];
        }
        let odds = 1 + Math.min(Math.max(total, -12), 12) / 64;
        for (let turn = 0; turn < 6; turn++) odds *= odds;
        const chance = odds / (1 + odds), middle = low + Math.floor((high - low) * chance), bit = +(code <= middle);
        if (bit) high = middle;
        else low = middle + 1;
        while (low >>> 24 == high >>> 24) {
          low = (low << 8) >>> 0;
          high = ((high << 8) | 255) >>> 0;
          code = ((code << 8) | input[read++]) >>> 0;
        }
        for (const slot of slots) {
          counts[slot] += chance * (1 - chance);
          logits[slot] += (bit - chance) * (width ? 0.3 / (counts[slot] + 4) : 0.7 / (counts[slot] + 1) + 0.05);
        }
        node = node ? 2 * node + bit : bit || 256;
      }
      const symbol = node - 256, size = (symbol + 1) >> 1;
      out[at++] = width ? (symbol & 1 ? size : -size) : symbol;
      history = (history << 8) | symbol;
      recent += (size - recent) / 12;
      columns[column] += (size - columns[column]) / 24;
    }
  });
  return out;
}
