// A person's five keys, on the keyboard or as buttons. They are numbered as in drawing.py.
class Pad {
  static NAMES = ["up", "down", "left", "right", "fire"];
  held = [];
  taps = [];

  // `onPress` is told of each press.
  constructor(hasFire, onPress) {
    const CODES = [["ArrowUp", "KeyW"], ["ArrowDown", "KeyS"], ["ArrowLeft", "KeyA"], ["ArrowRight", "KeyD"], ["Enter", "Space"]];
    const keyOf = (event) => CODES.findIndex((codes) => codes.includes(event.code));
    const release = (key) => (this.held = this.held.filter((each) => each != key));
    const press = (key) => {
      this.held = [...release(key), key];
      this.taps = [...this.taps, key].slice(-2); // enough for a U-turn within one tick, and too few to lag
      onPress();
    };
    addEventListener("keydown", (event) => {
      const key = keyOf(event), pressesAButton = key == 4 && event.target.matches("button, summary");
      if (key < 0 || !isPlainKey(event) || pressesAButton) return;
      event.preventDefault();
      if (!event.repeat) press(key);
    });
    addEventListener("keyup", (event) => release(keyOf(event)));
    addEventListener("blur", () => (this.held = []));
    Pad.NAMES.slice(0, hasFire ? 5 : 4).forEach((name, key) => {
      const button = element("button", { label: name, tabIndex: -1, style: { "grid-area": name } }, "\u25b2\u25bc\u25c0\u25b6\u25cf"[key] + "\ufe0e");
      button.onpointerdown = (event) => (event.preventDefault(), press(key));
      button.onpointerup = button.onpointercancel = button.onpointerleave = () => release(key);
      button.oncontextmenu = (event) => event.preventDefault();
      $("pad").append(button);
    });
  }

  // A tap, however brief it was, or else the key that went down last of those still held. Otherwise -1.
  key() {
    return this.taps.shift() ?? this.held.at(-1) ?? -1;
  }
}
