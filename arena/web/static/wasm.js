// A module that linker.py wrote. Matches live outside it, and each call works on a copy.
class Compiled {
  constructor(pieces, name, bytesOfAMatch) {
    const [[, code]] = pieces[name], module = new WebAssembly.Module(code), STACK = 1 << 20;
    const pages = Math.ceil((code.length + STACK) / 65536); // its data lies first, and the heap follows the stack
    this.memory = new WebAssembly.Memory({ initial: pages });
    this.stack = new WebAssembly.Global({ value: "i32", mutable: true }, (this.top = pages * 65536));
    const env = {
      __linear_memory: this.memory,
      __stack_pointer: this.stack,
      __indirect_function_table: new WebAssembly.Table({ initial: 4096, element: "anyfunc" }),
      put: (number) => this.answer.push(number),
      now: () => performance.now(),
      fail: (at, length) => {
        throw new Error(length ? "the game " + new TextDecoder().decode(this.bytes(at, length)) : "out of memory");
      },
      fmod: (a, b) => a % b,
      fmin: Math.min,
      fmax: Math.max,
      exp2: (x) => 2 ** x,
      ldexp: (x, power) => x * 2 ** power,
      round: (x) => Math.sign(x) * Math.round(Math.abs(x)),
      __powidf2: Math.pow,
    };
    for (const { name } of WebAssembly.Module.imports(module)) {
      env[name] ??= Math[name] ?? env[name.slice(0, -1)] ?? Math[name.slice(0, -1)];
    }
    this.entries = new WebAssembly.Instance(module, { env }).exports;
    this.match = this.entries.allocate(bytesOfAMatch);
    this.tables = this.load(pieces.tables, pieces.tables[0][1].length);
  }

  bytes(at, length) {
    return new Uint8Array(this.memory.buffer, at, length);
  }

  // Returns the address of new memory, which holds those runs of bytes and otherwise zeros.
  load(runs, length) {
    const at = this.entries.allocate(length), bytes = this.bytes(at, length).fill(0);
    for (const [offset, run] of runs) bytes.set(run, offset);
    return at;
  }

  // Returns the numbers that the entry put.
  call(entry, record, ...numbers) {
    this.bytes(this.match, record.length).set(record);
    this.answer = [];
    this.stack.value = this.top; // an error leaves it lowered
    this.entries[entry](this.match, this.tables, ...numbers);
    return this.answer;
  }

  // The same, and the record takes in what the entry changed.
  change(entry, record, ...numbers) {
    const answer = this.call(entry, record, ...numbers);
    record.set(this.bytes(this.match, record.length));
    return answer;
  }
}
