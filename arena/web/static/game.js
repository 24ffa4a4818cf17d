// What docs/web.md describes. `about` is from engine.py.
function openGame(about, pieces) {
  const engine = new Compiled(pieces, "engine", about.bytes), networks = [];
  const ARRAYS = {
    i8: Int8Array, i16: Int16Array, i32: Int32Array, i64: BigInt64Array, f32: Float32Array,
    u8: Uint8Array, u16: Uint16Array, u32: Uint32Array, u64: BigUint64Array, f64: Float64Array,
  };
  const need = (condition, message) => {
    if (!condition) throw new Error(message);
  };
  const roleOf = (seat) => {
    need(Number.isInteger(seat) && about.seats[seat], `a seat is a number from 0 to ${about.seats.length - 1}, not ${seat}`);
    return about.roles[about.seats[seat].role];
  };
  const randomSeed = () => Math.floor(Math.random() * 2 ** 52);

  class Match {
    record = new Uint8Array(about.bytes);
    // By seat: what its network remembers, and what it will once its choice is played.
    memories = [];
    nextMemories = [];

    field(name) {
      need(Object.hasOwn(about.fields, name), `there is no field ${name}. The fields are ${Object.keys(about.fields).join(", ")}`);
      const [offset, kind, ...shape] = about.fields[name];
      return new ARRAYS[kind](this.record.buffer, offset, shape.reduce((size, side) => size * side, 1));
    }

    get(name) {
      const values = Array.from(this.field(name), (value) => (Number.isSafeInteger(Number(value)) ? Number(value) : value));
      return about.fields[name].length > 2 ? values : values[0];
    }

    set(name, values) {
      const field = this.field(name), copy = field.slice(), kind = about.fields[name][1];
      const flat = (each) => (each?.[Symbol.iterator] && typeof each == "object" ? [...each].flatMap(flat) : [each]);
      values = flat(values);
      need(values.length == field.length, `${name} holds ${field.length} numbers, not ${values.length}`);
      values.forEach((value, place) => {
        const isNumber = /number|bigint|boolean/.test(typeof value), isWide = /[iu]64/.test(kind);
        if (isNumber && !isWide) copy[place] = Number(value);
        else if (isNumber && Number.isInteger(Number(value))) copy[place] = BigInt(value);
        need(isNumber && (kind[0] == "f" || copy[place] == value), `${name} cannot hold the ${typeof value} ${value}`);
      });
      field.set(copy);
    }

    acts(seat) {
      return roleOf(seat) && this.field("acting")[seat] != 0;
    }

    legal(seat) {
      const mask = this.field("legal"), first = (seat * mask.length) / about.seats.length;
      return [...Array(this.acts(seat) ? roleOf(seat).flags : 0).keys()].filter((action) => mask[first + action]);
    }

    step(actions) {
      need(actions?.length == about.seats.length, `step takes an array with an action for each of the ${about.seats.length} seats`);
      need(!this.get("over"), "the match is over");
      const chosen = this.field("action").slice(), width = chosen.length / actions.length;
      about.seats.forEach((_, seat) => {
        if (!this.acts(seat)) return;
        const { flags, numbers } = roleOf(seat), action = actions[seat], given = [action].flat();
        const isInRange = Number.isInteger(action) && action >= 0 && action < flags;
        if (numbers) need(given.length == numbers && given.every(Number.isFinite), `seat ${seat} needs ${numbers} numbers, not ${action}`);
        else need(about.playsIllegalActions ? isInRange : this.legal(seat).includes(action), `seat ${seat} cannot play ${JSON.stringify(action)}`);
        chosen.set(given, seat * width);
      });
      this.field("action").set(chosen);
      engine.change("step", this.record);
      Object.assign(this.memories, this.nextMemories.splice(0));
    }

    copy() {
      return Object.assign(new Match(), { record: this.record.slice(), memories: [...this.memories], nextMemories: [...this.nextMemories] });
    }
  }

  function start(seed = randomSeed()) {
    const match = new Match();
    match.set("seed", seed);
    engine.change("start", match.record);
    return match;
  }

  function think(match, seat, options = {}) {
    const role = roleOf(seat), number = about.seats[seat].role;
    need(options?.constructor?.name == "Object", "options are an object, such as { simulations: 600 }");
    const { bot, greedy, seed = randomSeed(), ...budget } = options;
    const { simulations, milliseconds, ...unknown } = Object.keys(budget).length ? budget : role.usual;
    need(Number.isSafeInteger(seed), `a seed is a whole number, not ${seed}`);
    for (const key in unknown) need(false, `there is no option ${key}`);
    need(simulations === undefined || (Number.isInteger(simulations) && simulations >= 0 && simulations <= about.mostSimulations), `simulations go from 0 to ${about.mostSimulations}`);
    need(milliseconds === undefined || (milliseconds > 0 && milliseconds <= 60000), "milliseconds are above 0, and at most 60000");
    if (!match.acts(seat)) return null;
    const legal = match.legal(seat), searches = simulations || milliseconds;
    need(role.numbers || legal.length, `seat ${seat} has no legal action`);
    const actionOf = (numbers) => (role.numbers ? numbers.slice(0, role.numbers) : numbers[0]);

    if (bot !== undefined || (role.bot && !searches)) {
      need(about.bots.includes(bot ?? role.bot), `there is no bot ${bot} in this file. It has ${about.bots.join(", ")}`);
      const own = match.get("seed"); // from which a bot draws
      try {
        match.set("seed", options.seed ?? own);
        return { action: actionOf(engine.change("bot_" + about.bots.indexOf(bot ?? role.bot), match.record, seat)) };
      } finally {
        match.set("seed", own);
      }
    }
    need(!(searches && role.noSearch), role.noSearch);
    const network = role.bot ? 0 : (networks[number] ??= engine.load(pieces["network_" + number], 4 * role.size));
    const state = () => engine.bytes(network + 4 * role.state[0], 4 * role.state[1]);
    let answer;
    if (searches) {
      const most = Math.min(simulations || Infinity, milliseconds ? about.mostWhenTimed : Infinity);
      answer = engine.call("search_" + number, match.record, seat, network, seed, most, Math.ceil(1000 * (milliseconds ?? 0)));
    } else {
      state().fill(0).set(match.memories[seat] ?? []);
      answer = engine.call("decide_" + number, match.record, seat, network, seed, +!!greedy);
      match.nextMemories[seat] = state().slice();
    }
    const [value, played, proven] = answer, known = (value) => (Number.isNaN(value) ? null : value);
    // With no time to try each action once, a search knows less than its guide.
    if (milliseconds && role.bot && played < legal.length && !proven) return think(match, seat, { bot: role.bot });
    return {
      action: actionOf(answer.slice(-(role.numbers || 1))),
      value: known(value),
      simulations: played,
      proven: !!proven,
      moves: legal.map((action) => ({ action, share: answer[3 + 2 * action], value: known(answer[4 + 2 * action]) })),
    };
  }

  const choose = (match, seat, options) => think(match, seat, options)?.action ?? null;
  const shapes = Object.entries(about.fields).map(([name, field]) => [name, field.slice(2)]);
  return { start, choose, think, seats: about.seats.map((seat) => seat.name), fields: Object.fromEntries(shapes), bots: about.bots };
}
