// An exported Tron player as a contest program. It reads each map from standard input, and searches for its move.
//
// arena export pretrained:tron --js bot.js --option size=25
// arena match tron "cmd:node tron_contest.js" bot:search --option size=25 --matches 10
//
// Where a contest takes one file, paste this after bot.js, without its first line of code.
var arena = require("./bot.js");

const MILLISECONDS = 10;
const MARGIN = 5, FREE = 0, WALL = 1; // `cell` has a wall of that thickness round the board
const HEADINGS = { "-1,0": 0, "0,1": 1, "1,0": 2, "0,-1": 3 }; // north, east, south, west
let before = null;

// A smaller map lies in a corner of the match's board, and the rest is wall.
function answer(lines) {
  const [height, width] = arena.fields.cell, cell = Array(height * width).fill(WALL), heads = [];
  lines.forEach((line, y) => {
    [...line].forEach((mark, x) => {
      const [row, column] = [y + MARGIN - 1, x + MARGIN - 1];
      if (mark == " ") cell[row * width + column] = FREE;
      if (mark == "1" || mark == "2") heads[mark - 1] = [row, column];
    });
  });
  // On the first move, any heading will do.
  const headings = heads.map(([row, column], seat) => (before ? HEADINGS[[row - before[seat][0], column - before[seat][1]]] : 0));
  before = heads;

  const match = arena.start();
  match.set("cell", cell);
  match.set("row", heads.map(([row]) => row));
  match.set("column", heads.map(([, column]) => column));
  match.set("heading", headings);
  return ((headings[0] + arena.choose(match, 0, { milliseconds: MILLISECONDS })) % 4) + 1;
}

const lines = [];
require("readline").createInterface({ input: process.stdin }).on("line", (line) => {
  lines.push(line);
  if (lines.length > lines[0].split(" ")[1]) console.log(String(answer(lines.splice(0).slice(1))));
});
