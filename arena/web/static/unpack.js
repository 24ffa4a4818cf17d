// The pieces that packing.py wrote, by name. Each is a list of [offset, bytes].
function unpack(text, { runs, compressed }) {
  const letters = "0123456789ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz!#$%&()*+-;,=>?@^_`{|}~";
  const digits = new Uint8Array(128);
  [...letters].forEach((letter, digit) => (digits[letter.charCodeAt(0)] = digit));
  const words = new DataView(new ArrayBuffer((text.length / 5) * 4));
  for (let at = 0; at < text.length; at += 5) {
    let word = 0;
    for (let place = 0; place < 5; place++) word = 85 * word + digits[text.charCodeAt(at + place)];
    words.setUint32((at / 5) * 4, word);
  }
  let bytes = new Uint8Array(words.buffer);
  if (compressed) bytes = decompress(bytes, runs);
  const pieces = {};
  let at = 0;
  for (const [name, offset, length, step] of runs) {
    let run = bytes.subarray(at, (at += length));
    if (step) run = new Uint8Array(new Float32Array(run).map((byte) => ((byte << 24) >> 24) * step).buffer);
    (pieces[name] ??= []).push([offset, run]);
  }
  return pieces;
}
