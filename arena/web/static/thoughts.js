// What the players thought: their values so far, and each one's latest decision.
// An opinion has a tick, a seat, a name, a colour, a value, a note, and moves of [name, share, value, is played].
function showThoughts(opinions, tick, ticks, otherwise) {
  const MOST_SEATS = 3, MOST_MOVES = 5, latest = new Map();
  for (let place = opinions.length; place-- && latest.size < MOST_SEATS; ) {
    if (opinions[place].tick <= tick && !latest.has(opinions[place].seat)) latest.set(opinions[place].seat, opinions[place]);
  }
  const signed = (value) => (value == null ? "" : (value >= 0.005 ? "+" : "") + value.toFixed(Math.abs(value) < 10 ? 2 : 0).replace("-0.00", "0.00"));
  const thinkers = [...latest.values()].sort((one, other) => one.seat - other.seat).map(({ name, colour, value, note, moves }) =>
    element("div", { className: "thinker", style: { "--colour": colour } },
      element("p", {}, element("b", {}, name), element("span", {}, value == null ? "" : "value " + signed(value))),
      ...moves.filter(([, share, value, isPlayed]) => isPlayed || Math.abs(share) >= 0.005 || value != null).sort((one, other) => (other[3] ?? 0) - (one[3] ?? 0) || other[1] - one[1]).slice(0, MOST_MOVES).map(([name, share, value]) =>
        element("div", { className: "move", style: { "--share": 100 * Math.abs(share) + "%" } },
          element("span", { title: name }, name), element("i"), element("span", {}, Math.round(100 * share) + "%"),
          element("span", { className: "dim" }, signed(value)))),
      element("div", { className: "dim small" }, note)));
  const valued = opinions.filter((opinion) => opinion.value != null);
  $("thoughts").replaceChildren(...(valued.length ? [valueChart(valued, tick, ticks)] : []), ...thinkers);
  if (!opinions.length) $("thoughts").append(element("p", { className: "dim small" }, otherwise));
}

function valueChart(opinions, tick, ticks) {
  const svg = (tag, attributes) => {
    const made = document.createElementNS("http://www.w3.org/2000/svg", tag);
    for (const name in attributes) made.setAttribute(name, attributes[name]);
    return made;
  };
  const curve = (points, stroke, width) =>
    svg("polyline", { points, stroke, fill: "none", "stroke-width": width, "stroke-linecap": "round", "vector-effect": "non-scaling-stroke" });
  const reach = opinions.reduce((most, { value }) => Math.max(most, Math.abs(value)), 1);
  const x = (tick) => 2 + (96 * tick) / Math.max(ticks, 1), byColour = {};
  for (const { colour, tick, value } of opinions) ((byColour[colour] ??= {})[tick] ??= []).push(value);
  const chart = svg("svg", { viewBox: "0 0 100 100", preserveAspectRatio: "none", role: "img", "aria-label": "Values through the match" });
  chart.append(curve("0,50 100,50", "#24314a", 1), curve(`${x(tick)},0 ${x(tick)},100`, "#4a5a7a", 1));
  for (const colour in byColour) {
    const points = Object.entries(byColour[colour]).map(([tick, values]) =>
      [x(tick), 50 - (45 * values.reduce((sum, value) => sum + value)) / values.length / reach]);
    chart.append(curve([points[0], ...points].join(" "), colour, 2));
  }
  return chart;
}

const searchNote = (simulations, proven) => (simulations ? `${simulations.toLocaleString("en")} simulation${simulations == 1 ? "" : "s"}${proven ? ", proven" : ""}` : "");
