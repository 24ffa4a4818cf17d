// Asks a person for a move: by its area on the board, or by its name. A move in parts is picked a part at a time.
class Picker {
  lastPlace = null; // where the keyboard was

  constructor() {
    addEventListener("keydown", (event) => {
      const way = { ArrowUp: [0, -1], ArrowDown: [0, 1], ArrowLeft: [-1, 0], ArrowRight: [1, 0] }[event.key];
      if (!way || !isPlainKey(event) || !this.buttons().length) return;
      event.preventDefault();
      this.moveFocus(way);
    });
    addEventListener("pointerdown", () => (this.lastPlace = null));
  }

  buttons() {
    return [...document.querySelectorAll("#areas button, #offers button")];
  }

  // `areaOf` gives an action's x, y, width and height, or nothing.
  ask(legal, role, areaOf) {
    this.hinted = null;
    return new Promise((resolve) => {
      this.play = (action) => (this.withdraw(), resolve(action));
      this.restart = () => (role.parts && !page.hasAreas ? this.offerPart(legal, role, []) : this.offerWhole(legal, role, areaOf));
      this.restart();
    });
  }

  withdraw() {
    const focused = this.buttons().find((button) => button.matches(":focus-visible"));
    if (focused) this.lastPlace = centreOf(focused);
    $("areas").replaceChildren();
    $("offers").replaceChildren();
  }

  offerWhole(legal, role, areaOf) {
    const byArea = new Map(), named = (action) => this.button(role.names[action], [action], () => this.play(action));
    for (const action of legal) {
      const area = String(areaOf(action));
      byArea.set(area, [...(byArea.get(area) ?? []), action]);
    }
    const placeless = (byArea.get("") ?? []).map(named), onTheBoard = [];
    for (const [area, actions] of byArea) {
      if (!area) continue;
      // Moves that share an area are then told apart by name.
      const choose = () => {
        $("offers").replaceChildren(...actions.map(named), ...placeless);
        $("offers").firstChild.focus();
      };
      const button = this.button("", actions, actions.length > 1 ? choose : () => this.play(actions[0]));
      button.setAttribute("aria-label", (button.title = actions.map((action) => role.names[action]).join(", ")));
      area.split(",").forEach((units, field) => (button.style[["left", "top", "width", "height"][field]] = (100 * units) / page.canvas[field % 2] + "%"));
      onTheBoard.push(button);
    }
    this.offer(onTheBoard, placeless);
  }

  offerPart(actions, role, picked) {
    const [part, names] = role.parts[picked.length], later = role.parts.slice(picked.length + 1);
    const size = later.reduce((product, [, choices]) => product * choices.length, 1), byChoice = new Map();
    for (const action of actions) {
      const choice = Math.floor(action / size) % names.length;
      byChoice.set(choice, [...(byChoice.get(choice) ?? []), action]);
    }
    const pick = (choice, left) => (left.length == 1 ? this.play(left[0]) : this.offerPart(left, role, [...picked, names[choice]]));
    if (picked.length && byChoice.size == 1) return pick(...[...byChoice][0]);
    const buttons = [...byChoice].map(([choice, left]) => this.button(names[choice] || "none", left, () => pick(choice, left)));
    const back = picked.length ? [this.button("Back", [], this.restart)] : [];
    this.offer([], [element("span", { className: "dim" }, [...picked, part + "?"].join(" ")), ...buttons, ...back]);
  }

  button(name, actions, onclick) {
    return element("button", { actions, onclick, className: actions.includes(this.hinted) ? "hinted" : "" }, name);
  }

  offer(onTheBoard, named) {
    this.withdraw();
    $("areas").append(...onTheBoard);
    $("offers").append(...named);
    // It keeps its greatest height, so that the board does not jump.
    $("offers").style.setProperty("--least", $("offers").offsetHeight + "px");
    if (this.lastPlace && document.activeElement == document.body) this.focusNearest(this.lastPlace, () => 1);
  }

  suggest(action) {
    this.hinted = action;
    if (!this.buttons().some((button) => button.actions.includes(action))) this.restart();
    for (const button of this.buttons()) button.classList.toggle("hinted", button.actions.includes(action));
    document.querySelector(".hinted")?.focus();
  }

  moveFocus([across, down]) {
    if (!this.buttons().includes(document.activeElement)) return this.focusNearest(centreOf($("room")), () => 1);
    this.focusNearest(centreOf(document.activeElement), (x, y) => {
      const ahead = x * across + y * down;
      return ahead > 1 ? 1 + (2 * Math.abs(x * down - y * across)) / ahead : Infinity;
    });
  }

  // `penalty` multiplies the distance to a button in that direction.
  focusNearest([x, y], penalty) {
    const costs = this.buttons().map(centreOf).map(([toX, toY]) => (1 + Math.hypot(toX - x, toY - y)) * penalty(toX - x, toY - y));
    const least = Math.min(...costs);
    if (least < Infinity) this.buttons()[costs.indexOf(least)].focus();
  }
}

function centreOf(element) {
  const box = element.getBoundingClientRect();
  return [box.left + box.width / 2, box.top + box.height / 2];
}
