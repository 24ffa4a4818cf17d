// Paints shapes, which are lists as in a replay: a kind, its numbers or text, and a colour.
class Picture {
  constructor(canvas) {
    this.canvas = canvas;
    this.images = new Map();
    this.show([]);
    new ResizeObserver(() => this.paint(this.along)).observe(canvas);
  }

  setSize(size) {
    this.size = size;
    $("room").style.setProperty("--aspect", size[0] / size[1]);
  }

  // With the shapes of the tick before, it can paint the moments between the two.
  show(shapes, before) {
    this.shapes = shapes;
    this.origins = before ? origins(before, shapes, Math.max(...this.size)) : new Map();
  }

  paint(along = 1) {
    const { canvas, size } = this, pen = canvas.getContext("2d");
    this.along = along;
    if (!size) return;
    const [width, height] = [canvas.clientWidth, canvas.clientHeight].map((side) => Math.round(side * devicePixelRatio));
    if (canvas.width != width || canvas.height != height) Object.assign(canvas, { width, height });
    const scale = width / size[0], at = (units) => Math.round(units * scale);
    pen.clearRect(0, 0, width, height);
    Object.assign(pen, { lineCap: "round", textAlign: "center", textBaseline: "middle" });
    this.shapes.forEach((shape, place) => {
      const origin = along < 1 && this.origins.get(place);
      if (origin) shape = shape.map((now, field) => (origin[field - 1] === undefined ? now : origin[field - 1] + (now - origin[field - 1]) * along));
      const [kind, x, y, a, b, c] = shape;
      pen.fillStyle = pen.strokeStyle = shape.at(-1);
      pen.beginPath();
      if (kind == "rect") {
        pen.fillRect(at(x), at(y), Math.max(at(x + a) - at(x), 1), Math.max(at(y + b) - at(y), 1));
      } else if (kind == "circle") {
        pen.arc(x * scale, y * scale, Math.max(a * scale, 0), 0, 2 * Math.PI);
        pen.fill();
      } else if (kind == "line") {
        pen.lineWidth = Math.max(c * scale, 1);
        pen.moveTo(x * scale, y * scale);
        pen.lineTo(a * scale + 0.01, b * scale);
        pen.stroke();
      } else if (kind == "text") {
        pen.font = `600 ${0.68 * b * scale}px Helvetica, Arial, sans-serif`; // the height is of a whole line
        pen.fillText(a, x * scale, y * scale);
      } else if (kind == "frame") {
        this.paintFrame(pen, x);
      } else {
        this.paintPrintout(pen, x);
      }
    });
  }

  paintFrame(pen, webp) {
    if (!this.images.has(webp)) {
      if (this.images.size > 200) this.images.clear();
      this.images.set(webp, element("img", { src: "data:image/webp;base64," + webp, onload: () => this.paint(this.along) }));
    }
    if (this.images.get(webp).naturalWidth) this.lastImage = this.images.get(webp);
    if (this.lastImage) pen.drawImage(this.lastImage, 0, 0, this.canvas.width, this.canvas.height);
  }

  paintPrintout(pen, text) {
    const lines = text.split("\n"), columns = Math.max(...lines.map((line) => line.length), 1);
    const size = Math.min(this.canvas.height / (lines.length + 1) / 1.2, this.canvas.width / (columns + 2) / 0.61);
    Object.assign(pen, { font: `${size}px monospace`, textAlign: "left", fillStyle: "#e8edf5" });
    const left = (this.canvas.width - 0.6 * size * columns) / 2, top = (this.canvas.height - 1.2 * size * (lines.length - 1)) / 2;
    lines.forEach((line, row) => pen.fillText(line, left, top + 1.2 * size * row));
  }
}

// Shapes have no names, so a new one is taken to come from the nearest like it that has gone.
function origins(before, after, span) {
  const PLACES = { rect: 2, circle: 2, line: 4 }, MOST_ALIKE = 200;
  const byLooks = (shapes, others) => {
    const unmoved = new Set(others.map(String)), groups = new Map();
    shapes.forEach((shape, place) => {
      if (!PLACES[shape[0]]) return;
      const looks = shape[0] + shape.slice(1 + PLACES[shape[0]]);
      if (!groups.has(looks)) groups.set(looks, { count: 0, moved: [] });
      groups.get(looks).count++;
      if (!unmoved.has(String(shape))) groups.get(looks).moved.push([place, shape.slice(1, 1 + PLACES[shape[0]])]);
    });
    return groups;
  };
  const earlier = byLooks(before, after), found = new Map();
  for (const [looks, { count, moved }] of byLooks(after, before)) {
    const gone = earlier.get(looks)?.moved ?? [], isLone = count == 1 && earlier.get(looks)?.count == 1;
    for (const [place, now] of moved.length < MOST_ALIKE ? moved : []) {
      const [kind, , , radius, , width] = after[place];
      const reach = isLone ? 0.35 * span : { rect: 0, circle: 10 * radius, line: 5 * width }[kind];
      const gaps = gone.map(([, then]) => Math.hypot(...then.map((old, field) => old - now[field])) * Math.sqrt(2 / now.length));
      const nearest = gaps.indexOf(Math.min(...gaps));
      if (gaps[nearest] < reach) found.set(place, gone.splice(nearest, 1)[0][1]);
      else if (kind == "line" && !isLone) found.set(place, [now[0], now[1], now[0], now[1]]); // it grows from its start
    }
  }
  return found;
}
