// The page on which a person plays, or watches two bots.
const picture = new Picture(document.querySelector("canvas")), thinker = new Thinker(), everyone = rivals();
const picker = new Picker(), pad = page.controls && new Pad(page.controls.help.includes("fire"), () => person >= 0 && setPaused(false));
const seats = arena.seats.map((name, seat) => ({ name, ...page.seats[seat], role: { ...page.roles[arena.about.seats[seat].role], names: page.names[page.namesOfSeats[seat]] } }));
const nextFrame = () => new Promise(requestAnimationFrame);
const HINT_MILLISECONDS = 300, MOST_MOVES_LISTED = 200;

let match, person, players, sight, isPaused, hint, hintSeed;
let history; // for each tick: the match and the sight before it, the moves, and the rivals' opinions
let round = 0; // a loop of an earlier one ends as soon as it wakes

function seatPlayers() {
  const rival = everyone[$("rival").value], first = person < 0 ? everyone[$("first").value] : rival;
  players = seats.map(({ team }, seat) => (seat == person ? { name: "You" } : seated(team == 0 ? first : rival, seat)));
  const shown = (seat) => (person < 0 && first != rival && players[seat].label) || players[seat].name;
  showPlayers(seats.map(({ name, colour }, seat) => ({ name: shown(seat), note: name, colour })));
}

function begin() {
  person = $("side").value < seats.length ? +$("side").value : -1;
  seatPlayers();
  const hasTwoSides = seats.some(({ team }) => team);
  $("first-label").hidden = person >= 0;
  $("rival").parentNode.hidden = person < 0 ? !hasTwoSides : seats.length == 1;
  $("rival-label").textContent = person < 0 ? "Second" : hasTwoSides ? "Rival" : "Partner";
  $("pad").hidden = !pad || person < 0;
  $("pause").hidden = !pad && person >= 0;
  $("undo").hidden = $("hint").hidden = person < 0;
  const byKeys = `Arrows or WASD: ${page.controls?.help}${page.controls?.help.includes("fire") ? " (fire is Enter or Space)" : ""}. P pauses.`;
  const byClicks = `Click or tap ${page.hasAreas ? "on the board" : "a move"}, or pick with the arrows and press Enter.`;
  $("help").textContent = person < 0 ? "P pauses." : pad ? byKeys : byClicks;
  match = arena.start();
  history = [];
  resume(undefined);
}

function resume(lastSight) {
  picker.withdraw();
  thinker.cancel();
  isPaused = !!pad && person >= 0;
  if (pad) pad.taps = [];
  sight = lastSight;
  const own = ++round;
  play(() => own == round).catch((error) => own == round && stop(error));
}

function stop(error) {
  round++;
  picker.withdraw();
  showStatus(`It has stopped: ${error.message}.`, true);
}

async function play(isWanted) {
  const tickMilliseconds = 1000 / (pad && person >= 0 ? page.controls.ticksPerSecond : page.ticksPerSecond);
  const glideMilliseconds = pad ? tickMilliseconds : Math.min(tickMilliseconds, 250);
  let since = look(false) - tickMilliseconds * !pad;
  while (isWanted() && !match.get("over")) {
    const acting = [...seats.keys()].filter((seat) => match.acts(seat)), others = acting.filter((seat) => seat != person);
    const isAsked = acting.includes(person), actions = [];
    let answer = others.length ? null : { thoughts: [] }, failure;
    if (others.length) thinker.think(match, others.map((seat) => [seat, players[seat].options])).then((given) => (answer = given), (error) => (failure = error));
    if (isAsked && !pad) picker.ask(match.legal(person), seats[person].role, areaOf).then((action) => (actions[person] = action));

    for (let isReady = false; !isReady; ) {
      await nextFrame();
      if (!isWanted()) return;
      if (failure) throw failure;
      const passed = performance.now() - since, isDue = answer && !isPaused && (passed >= tickMilliseconds || (isAsked && !pad));
      if (picture.along < 1 || pad) paint(Math.min(passed / glideMilliseconds, 1), isPaused || history.length < 3);
      if (isDue && isAsked && pad) actions[person] = steered(pad.key());
      isReady = isDue && !(isAsked && actions[person] === undefined);
      showWaiting(isAsked && actions[person] === undefined && (!pad || isDue), !answer && !pad);
    }

    const opinions = others.flatMap((seat, place) => opinionOf(seat, answer.thoughts[place]));
    others.forEach((seat, place) => (actions[seat] = answer.thoughts[place].action));
    history.push({ before: match.copy(), sight, isAsked, opinions, moves: acting.map((seat) => [seat, actions[seat]]) });
    if (others.length) Object.assign(match, { record: answer.record, nextMemories: answer.nextMemories });
    match.step(seats.map((_, seat) => actions[seat]));
    const now = look(true); // a frame comes a little late, which must not slow the match down
    since = now - since < tickMilliseconds + 20 && now - since > tickMilliseconds ? since + tickMilliseconds : now;
  }
  if (!isWanted()) return;
  showStatus(verdict(), true);
  if (picker.lastPlace || pad) setTimeout(() => isWanted() && $("again").focus({ preventScroll: true }), 500); // a late key starts no new match
  while (isWanted() && picture.along < 1) paint(Math.min(((await nextFrame()) - since) / glideMilliseconds, 1), false);
}

const areaOf = (action) => (page.hasAreas ? drawing.call("area", match.record, person, action) : []);

// The action that a key gives, unless the match is to wait. A slip of the finger should not forfeit it.
function steered(key) {
  const numbers = drawing.call("press", match.record, person, key), { roles, playsIllegalActions } = arena.about;
  if (!numbers.length) return undefined;
  if (roles[arena.about.seats[person].role].numbers) return numbers;
  if (numbers.length > 1) throw new Error(`the game's controls gave ${numbers}, not an action`);
  return playsIllegalActions || match.legal(person).includes(numbers[0]) ? numbers[0] : undefined;
}

function opinionOf(seat, { action: played, value, moves, simulations, proven }) {
  if (!moves) return [];
  const named = moves.filter(({ share }) => share).map(({ action, share, value }) => [seats[seat].role.names[action], share, value, action == played]);
  return [{ tick: history.length, seat, name: seats.length > 2 ? seats[seat].name : players[seat].name, colour: seats[seat].colour, value, moves: named, note: searchNote(simulations, proven) }];
}

function moveName(seat, action) {
  return Array.isArray(action) ? action.map((number) => number.toFixed(2)).join(", ") : seats[seat].role.names[action];
}

// Shows the match as it now stands, and returns the time.
function look(hasMoved) {
  const before = sight, isOver = !!match.get("over"), keepsSecrets = page.isPrivate && person >= 0;
  sight = sightOf(match, person, sight);
  [hint, hintSeed] = [null, Math.floor(Math.random() * 2 ** 32)];
  if (page.canvas) picture.show(sight, hasMoved && before);
  else $("words").textContent = sight;
  paint(hasMoved && picture.origins.size ? 0 : 1, !isOver && !hasMoved);

  const opinions = keepsSecrets && !isOver ? [] : history.flatMap((played) => played.opinions);
  const otherwise = keepsSecrets && !isOver ? "They would give its hand away, so they come after the match." : "A policy or a search shows its thoughts here. A bot has none.";
  showThoughts(opinions, history.length, Math.max(history.length, 10), otherwise);
  const lines = $("moves").hidden ? [] : history.slice(-MOST_MOVES_LISTED).flatMap(({ moves }) => moves).map(([seat, action]) => {
    const isHidden = keepsSecrets && seat != person && (Array.isArray(action) || page.hiddenMoves.includes(action));
    return `${seat == person ? "You" : seats[seat].name}: ${isHidden ? "a hidden move" : moveName(seat, action)}`;
  });
  // How often a rival has moved unseen, as when it tries again, may be a secret too.
  $("log").replaceChildren(...lines.filter((line, place) => line != lines[place - 1] || !line.endsWith("a hidden move")).map((line) => element("li", {}, line)));
  $("log").scrollTop = $("log").scrollHeight;

  $("undo").disabled = !history.some(({ isAsked }) => isAsked);
  $("hint").disabled = person < 0 || !match.acts(person);
  $("pause").disabled = isOver;
  Object.assign($("again"), { textContent: isOver ? "Rematch" : "New match", className: isOver ? "primary" : "" });
  setPaused(isPaused);
  return performance.now();
}

function paint(along, marksThePerson) {
  picture.paint(Math.max(along, 0));
  if (!(marksThePerson && page.controls?.hasPlaces && person >= 0)) return;
  const pen = picture.canvas.getContext("2d"), scale = picture.canvas.width / page.canvas[0];
  const [x, y] = drawing.call("where", match.record, person);
  Object.assign(pen, { strokeStyle: "#fff", lineWidth: 3 * devicePixelRatio });
  pen.beginPath();
  pen.arc(x * scale, y * scale, picture.canvas.width * (0.055 + 0.004 * Math.sin(performance.now() / 150)), 0, 2 * Math.PI);
  pen.stroke();
}

function showWaiting(forThePerson, forARival) {
  const paused = history.length ? "Paused" : `You are in the ring. Press a key to start`;
  showStatus(hint ?? (isPaused ? (page.controls?.hasPlaces || history.length ? paused : "Press a key to start") : forThePerson ? "Your move" : forARival ? "Thinking\u2026" : "Playing"));
}

function setPaused(pauses) {
  isPaused = pauses;
  Object.assign($("pause"), { textContent: !pauses ? "Pause" : history.length ? "Go on" : "Start", className: pauses ? "primary" : "" });
}

function verdict() {
  const outcomes = match.get("outcome"), totals = match.get("total"), teams = [...new Set(seats.map(({ team }) => team))];
  const returnOf = (team) => totals.filter((_, seat) => seats[seat].team == team).reduce((mean, total, _, all) => mean + total / all.length, 0).toFixed(2);
  if (teams.length == 1 || page.generalSum) return `The end. Return ${teams.map(returnOf).join(", ")}`;
  const leaders = [...seats.keys()].filter((seat) => outcomes[seat] == Math.max(...outcomes));
  const leads = person >= 0 && leaders.some((seat) => seats[seat].team == seats[person].team);
  if (new Set(leaders.map((seat) => seats[seat].team)).size > 1) return leads || person < 0 ? "A draw" : "You lose";
  return leads ? "You win!" : `${players[leaders[0]].name} wins as ${seats[leaders[0]].name}`;
}

$("undo").onclick = () => {
  const [{ before, sight }] = history.splice(history.findLastIndex(({ isAsked }) => isAsked));
  match = before;
  resume(sight);
};

$("hint").onclick = () => giveHint().catch(stop);

async function giveHint() {
  const moment = [round, history.length].join(), role = arena.about.roles[arena.about.seats[person].role];
  if (pad) setPaused(true);
  hint = "Thinking of a hint\u2026";
  const options = role.noSearch ? { simulations: 0, seed: hintSeed } : { milliseconds: HINT_MILLISECONDS };
  const [{ action }] = (await thinker.think(match, [[person, options]])).thoughts;
  if (moment != [round, history.length].join()) return;
  const key = pad ? Pad.NAMES.find((_, key) => String(steered(key)) == String(action)) : null;
  hint = "Hint: " + (pad && String(steered(-1)) == String(action) ? "press nothing, and go on" : key ? "press " + key : moveName(person, action));
  if (!pad && picker.buttons().length) picker.suggest(action);
}

$("again").onclick = () => (begin(), pad && $("board").focus({ preventScroll: true }));
$("pause").onclick = () => (setPaused(!isPaused), pad && !isPaused && $("board").focus({ preventScroll: true }));
for (const select of ["side", "first", "rival"].map($)) {
  select.addEventListener("pointerdown", () => (select.byPointer = true));
  select.addEventListener("keydown", () => (select.byPointer = false));
  select.onchange = () => {
    select.id == "side" ? begin() : seatPlayers(); // a new rival takes over the match in hand
    if (select.byPointer) select.blur(); // or the arrows would go on choosing
  };
}
addEventListener("keydown", (event) => {
  const button = $({ u: "undo", backspace: "undo", h: "hint", n: "again", p: "pause" }[event.key.toLowerCase()]);
  if (button && !button.hidden && isPlainKey(event) && !event.repeat) button.click();
});
document.addEventListener("visibilitychange", () => pad && person >= 0 && setPaused(true));

$("title").textContent = document.title;
$("summary").textContent = page.summary;
$("board").hidden = !($("words").hidden = !!page.canvas);
$("moves").hidden = !!pad || (seats.length > 4 && !page.isPrivate && !!page.canvas);
if (page.canvas) picture.setSize(page.canvas);
const canBePlayed = pad || arena.about.roles.every((role) => role.flags);
fillSelect($("side"), [...arena.seats, "nobody: watch the bots"]);
for (const option of $("side").options) option.disabled = !canBePlayed && option.value < seats.length;
$("side").value = canBePlayed ? 0 : seats.length;
for (const select of ["first", "rival"]) fillSelect($(select), everyone.map(({ label }) => label));
begin();
