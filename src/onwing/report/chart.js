// Axes, lines and numbers for the pictures. Text is only ever set as text, since users name things.

function addShape(parent, tag, attributes, text = "") {
  const shape = document.createElementNS("http://www.w3.org/2000/svg", tag);
  for (const [name, value] of Object.entries(attributes)) shape.setAttribute(name, value);
  shape.textContent = text;
  return parent.appendChild(shape);
}

const evenly = (low, high, count) => Array.from({ length: count }, (_, i) => low + ((high - low) * i) / (count - 1));
const brief = value => value.toLocaleString("en", { maximumSignificantDigits: Math.abs(value) < 1000 ? 3 : 6 });
const pathOf = points => "M" + points.map(point => point.map(value => value.toFixed(1))).join("L");

function lifeText(life, cap) {
  const atCap = cap !== null && Math.round(life) >= Math.round(cap);
  return Math.round(life).toLocaleString("en") + (atCap ? " or more" : "");
}

function estimateText([life, lower, upper], cap) {
  const [from, to] = [lifeText(lower, cap), lifeText(upper, cap)];
  return `${lifeText(life, cap)}, interval ${from === to ? to : from + " to " + to}`;
}

// Returns round numbers from low to high, at most one more than count of them.
function ticks(low, high, count) {
  const least = (high - low) / count, power = 10 ** Math.floor(Math.log10(least));
  const step = power * [1, 2, 2.5, 5, 10].find(factor => factor * power >= least);
  const first = Math.ceil(low / step);
  return Array.from({ length: Math.floor(high / step) - first + 1 }, (_, i) => (first + i) * step || 0);
}

// Empties an SVG and draws axes at its size on the page.
class Chart {
  constructor(svg, xs, ys, xTitle = "", yTitle = "") {
    const { width, height } = svg.getBoundingClientRect();
    this.svg = svg;
    [this.xs, this.ys] = [xs, ys].map(([low, high]) => [low, high > low ? high : low + 1]);
    [this.left, this.right, this.top, this.bottom] = [yTitle ? 58 : 38, width - 14, 8, height - (xTitle ? 38 : 20)];
    svg.replaceChildren();
    svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
    const label = value => value.toLocaleString("en", { maximumSignificantDigits: 8 });
    for (const value of ticks(...this.xs, Math.max(3, width / 90))) {
      this.line([[value, this.ys[0]], [value, this.ys[1]]], "grid");
      this.add("text", { x: this.at([value, 0])[0], y: this.bottom + 15 }, label(value));
    }
    for (const value of ticks(...this.ys, Math.max(4, height / 50))) {
      this.line([[this.xs[0], value], [this.xs[1], value]], "grid");
      this.add("text", { x: this.left - 5, y: this.at([0, value])[1] + 4, class: "end" }, label(value));
    }
    this.add("text", { x: (this.left + this.right) / 2, y: height - 5 }, xTitle);
    this.add("text", { transform: `translate(12 ${(this.top + this.bottom) / 2}) rotate(-90)` }, yTitle);
  }

  add(tag, attributes, text) {
    return addShape(this.svg, tag, attributes, text);
  }

  at([x, y]) {
    const share = (value, [low, high]) => (value - low) / (high - low);
    return [this.left + share(x, this.xs) * (this.right - this.left), this.bottom - share(y, this.ys) * (this.bottom - this.top)];
  }

  // Returns the values under the pointer, held within the axes.
  under(event) {
    const box = this.svg.getBoundingClientRect();
    const value = (share, [low, high]) => low + clamp(share, 0, 1) * (high - low);
    return [
      value((event.clientX - box.left - this.left) / (this.right - this.left), this.xs),
      value((this.bottom - event.clientY + box.top) / (this.bottom - this.top), this.ys),
    ];
  }

  line(points, kind) {
    return this.add("path", { d: pathOf(points.map(point => this.at(point))), class: kind });
  }

  dot(point, kind, r = 4) {
    const [cx, cy] = this.at(point);
    return this.add("circle", { cx, cy, r, class: kind });
  }

  // Each row is a place on the x axis, an estimate, and its interval's two ends.
  estimates(rows) {
    const column = index => rows.map(row => [row[0], row[index]]);
    this.line([...column(2), ...column(3).reverse()], "band");
    this.line(column(1), "trace");
  }

  // Marks the point nearest to the pointer, and tells its index.
  follow(points, distance, tell) {
    let mark;
    const places = points.map(point => this.at(point));
    this.svg.onpointermove = this.svg.onpointerdown = event => {
      const [x, y] = this.at(this.under(event));
      const distances = places.map(place => distance(place[0] - x, place[1] - y));
      const nearest = distances.indexOf(Math.min(...distances));
      mark?.remove();
      mark = this.dot(points[nearest], "mark");
      tell(nearest);
    };
  }
}
