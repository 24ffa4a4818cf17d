// The page of replays. A position counts ticks, and may fall between two.
const picture = new Picture(document.querySelector("canvas"));
let replay, frames, opinions, position = 0, isPlaying = true, shownTicks, lastTime;

async function openReplay(number) {
  const bytes = Uint8Array.from(atob(replays[number].packed), (letter) => letter.charCodeAt(0));
  replay = await new Response(new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"))).json();
  $("match").value = number;
  $("title").textContent = replays[number].title;
  fillSelect($("viewer"), replay.viewers.map(([seat]) => seat ?? "a spectator"));
  $("viewer-label").hidden = replay.viewers.length < 2 && !replay.viewers[0][0];
  showPlayers(replay.players.map(({ name, seat, elo, colour }) => ({ name, colour, note: seat + (elo == null ? "" : `, ${Math.round(elo)} Elo`) })));
  picture.setSize(replay.canvas ?? [4, 3]);
  chooseViewer();
  position = 0;
  setPlaying(true);
}

function chooseViewer() {
  const viewer = replay.viewers[$("viewer").value][0];
  frames = replay.viewers[$("viewer").value][1];
  opinions = replay.opinions.filter(([, seat]) => !viewer || replay.players[seat].seat == viewer).map(([tick, seat, [value, chances, means, search]]) => {
    const line = search?.[2].map((moves) => moves.map(([, name]) => name).join("/")).join(", ");
    const moves = [...chances, ...means].map(([name, share], place) => [name, share, search?.[1][place]]);
    const note = search ? searchNote(search[3], search[4]) + (line ? `. It expects ${line}` : "") : "";
    const player = replay.players[seat];
    return { ...player, name: replay.players.length > 2 ? player.seat : player.name, tick, seat, value, moves, note };
  });
  $("seek").max = frames.length - 1;
  shownTicks = null;
}

function setPlaying(plays) {
  if (plays && position >= frames.length - 1) position = 0;
  isPlaying = plays;
  $("pause").textContent = plays ? "Pause" : "Play";
}

function seek(tick) {
  setPlaying(false);
  position = Math.min(Math.max(tick, 0), frames.length - 1);
}

function showFrame(time) {
  requestAnimationFrame(showFrame);
  const seconds = Math.min((time - (lastTime ?? time)) / 1000, 0.25);
  lastTime = time;
  if (!frames) return;
  const last = frames.length - 1, shapesAt = (tick) => frames[tick].map((number) => replay.shapes[number]);
  if (isPlaying) position += seconds * replay.ticksPerSecond * $("speed").value;
  if (position >= last) seek(last);
  const tick = Math.floor(position), next = Math.ceil(position);
  if (shownTicks != `${tick} ${next}`) {
    shownTicks = `${tick} ${next}`;
    picture.show(replay.canvas ? shapesAt(next) : [["text", 2, 1.5, "This game has no drawing.", 0.25, "#93a0b5"]], next > tick && shapesAt(tick));
    $("seek").value = tick;
    showStatus(tick == last ? `${replay.verdict} after ${last} ticks` : `Tick ${tick} of ${last}`, tick == last);
    showThoughts(opinions, tick, last, "No policy's thoughts were recorded.");
  } else if (!isPlaying) return;
  picture.paint(position % 1 || 1);
}

fillSelect($("match"), replays.map(({ caption }, number) => `${number + 1}. ${caption}`));
$("match-label").hidden = replays.length < 2;
$("match").onchange = () => openReplay($("match").value);
$("viewer").onchange = chooseViewer;
$("pause").onclick = () => (isPlaying ? seek(Math.floor(position)) : setPlaying(true));
$("back").onclick = () => seek(Math.ceil(position) - 1);
$("on").onclick = () => seek(Math.floor(position) + 1);
$("seek").oninput = () => seek(+$("seek").value);
addEventListener("keydown", (event) => {
  const button = { " ": "pause", ArrowLeft: "back", ArrowRight: "on" }[event.key];
  if (!button || !isPlainKey(event) || (event.key == " " && event.target.matches("button"))) return;
  event.preventDefault();
  $(button).click();
});
const linked = location.hash.slice(1) - 1;
openReplay(replays[linked] ? linked : 0);
requestAnimationFrame(showFrame);
