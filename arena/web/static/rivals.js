// Who can be played against, and the worker in which they think, so that the page never waits for them.
function rivals() {
  const { roles, bots } = arena.about, role = roles.find((each) => !each.bot) ?? roles[0];
  const { simulations, milliseconds } = role.usual, searches = roles.every((each) => !each.noSearch);
  const usual = simulations ? `${simulations.toLocaleString("en")} simulations` : milliseconds ? `${milliseconds} ms a move` : "no search";
  const own = (strength, options) => ({ name: page.player, label: searches ? `${page.player}, ${strength}` : page.player, options });
  const stronger = page.strengths.filter(([, time]) => searches && time != milliseconds);
  return [
    own(usual, {}),
    ...(searches && (simulations || milliseconds) ? [own("no search", { simulations: 0 })] : []),
    ...stronger.map(([text, time]) => own(`${text.replace(/m?s/, " $&")} a move`, { milliseconds: time })),
    ...bots.filter((bot) => bot != role.bot).reverse().map((bot) => ({ name: "bot:" + bot, label: "bot:" + bot, options: { bot } })),
  ];
}

// Who takes a seat for that rival. A role that the exported policy cannot play has a bot of its own.
function seated(rival, seat) {
  const { roles, seats } = arena.about, { bot } = roles[seats[seat].role];
  return bot && !rival.options.bot && roles.some((role) => !role.bot) ? { name: "bot:" + bot, options: { bot } } : rival;
}

class Thinker {
  waiting = [];

  constructor() {
    const serve = () => {
      onmessage = ({ data: { record, memories, asked } }) => {
        const match = Object.assign(arena.start(0), { record, memories });
        try {
          const thoughts = asked.map(([seat, options]) => arena.think(match, seat, options));
          postMessage({ thoughts, record, nextMemories: match.nextMemories });
        } catch ({ message }) {
          postMessage({ error: message });
        }
      };
    };
    this.source = URL.createObjectURL(new Blob([$("script-0").text, `(${serve})()`], { type: "text/javascript" }));
    this.startWorker();
  }

  startWorker() {
    this.worker = new Worker(this.source);
    this.worker.onmessage = ({ data }) => this.waiting.shift()(data);
    this.worker.onerror = ({ message }) => {
      this.failure = { error: message ?? "this host does not let the page start a worker" };
      for (const resolve of this.waiting.splice(0)) resolve(this.failure);
    };
  }

  // Drops the work in hand, whose promises then never settle.
  cancel() {
    if (!this.waiting.splice(0).length) return;
    this.worker.onmessage = null;
    this.worker.terminate();
    this.startWorker();
  }

  // Each of the `asked` is a seat with its options. The match is left as it was.
  async think({ record, memories }, asked) {
    this.worker.postMessage({ record, memories, asked });
    const answer = this.failure ?? (await new Promise((resolve) => this.waiting.push(resolve)));
    if (answer.error) throw new Error(answer.error);
    return answer;
  }
}
