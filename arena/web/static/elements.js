// Building the page. Texts go in only as text.
const $ = (id) => document.getElementById(id);

function element(tag, properties = {}, ...children) {
  const { style = {}, label, ...others } = properties, made = Object.assign(document.createElement(tag), others);
  for (const name in style) made.style.setProperty(name, style[name]);
  if (label) made.setAttribute("aria-label", (made.title = label));
  made.append(...children);
  return made;
}

function fillSelect(select, names) {
  select.replaceChildren(...names.map((name, value) => element("option", { value }, name)));
}

// Each has a name, a note and a colour. Those that share a name and a colour, or a name among many, are shown once.
function showPlayers(players) {
  const key = (player) => player.name + (players.length > 4 && new Set(players.map((each) => each.colour)).size > 4 ? "" : player.colour);
  const groups = new Map();
  for (const player of players) groups.set(key(player), [...(groups.get(key(player)) ?? []), player]);
  $("players").replaceChildren(...[...groups.values()].map(([first, ...others]) =>
    element("span", { style: { "--colour": colourOf(first) } }, first.name, element("small", {}, others.length ? `${others.length + 1} seats` : first.note))));
}

// A seat that is named for a colour has pieces of that colour.
const colourOf = ({ note, colour }) => /^(black|white|red)\b/.exec(note)?.[0] ?? colour;

function showStatus(text, isResult = false) {
  if ($("status").textContent != text) $("status").textContent = text;
  $("status").classList.toggle("result", isResult);
}

const isPlainKey = (event) => !(event.ctrlKey || event.metaKey || event.altKey || event.target.matches("select"));
