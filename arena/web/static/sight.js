// What a seat is shown of a match: nothing that it may not know. A spectator's seat is -1.
const drawing = arena.openDrawing();
let dealsHaveDiffered = false;

function drawn(record, seat) {
  const numbers = drawing.call("draw", record, seat), shapes = [];
  for (let at = 0; at < numbers.length; ) {
    const [kind, x, y, a, b, c] = numbers.slice(at, (at += 6));
    const [text, colour] = [0, 1].map(() => String.fromCodePoint(...numbers.slice(at + 1, (at += 1 + numbers[at]))));
    shapes.push([["rect", x, y, a, b, colour], ["circle", x, y, a, colour], ["line", x, y, a, b, c, colour], ["text", x, y, text, a, colour]][kind]);
  }
  return shapes;
}

// The shapes that stay the same, however the hidden things are dealt. The match itself is never drawn.
function whatAllDealsShow(match, seat, inFull) {
  const DEALS = 48, DEALS_WHILE_ALL_AGREE = 3;
  let shared;
  for (let deal = 0; deal < (inFull || dealsHaveDiffered ? DEALS : DEALS_WHILE_ALL_AGREE); deal++) {
    const dealt = match.copy();
    dealt.set("seed", deal);
    dealt.set("draws", 0);
    try {
      drawing.change("resample", dealt.record, seat);
    } catch {
      return null; // as it may once the match is over
    }
    const shapes = drawn(dealt.record, seat), keys = new Set(shapes.map(String)), before = shared ?? shapes;
    shared = before.filter((shape) => keys.has(String(shape)));
    dealsHaveDiffered ||= shared.length < Math.max(before.length, shapes.length);
  }
  return shared;
}

function inWords(match, seat) {
  const role = arena.about.seats[seat].role, numbers = drawing.call("observe_" + role, match.record, seat);
  const lines = page.roles[role].observed.flatMap(([name, shape]) => {
    const part = numbers.splice(0, shape.reduce((size, side) => size * side, 1)).map((number) => String(+number.toPrecision(3)));
    const width = shape.length == 2 && shape[1] <= 12 ? shape[1] : 0, rows = [];
    while (width && part.length) rows.push(part.splice(0, width).map((text) => text.padStart(5)).join(""));
    const listed = part.flatMap((text, place) => (text == "0" ? [] : [`[${place}]=${text}`])).join("  ");
    return [...(name ? [name] : []), ...(width ? rows : [listed || "all zeros"])];
  });
  return [`Your observation at tick ${match.get("tick")}`, "", ...lines].join("\n");
}

// Shapes or, for a game that is shown in words, a text. Where the seat sees nothing new, it is the `last`.
function sightOf(match, seat, last) {
  if (page.sight == "words") return seat >= 0 && match.acts(seat) ? inWords(match, seat) : last ?? "The moves are listed as they are played.";
  if (page.sight != "deals" || seat < 0) return drawn(match.record, seat);
  const canDeal = match.acts(seat) || page.dealsForIdleSeats;
  return (canDeal ? whatAllDealsShow(match, seat, !last || (page.isPrivate && !page.controls)) : null) ?? last ?? [];
}
