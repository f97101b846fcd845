// The prediction profiler and the contour profiler, which share one setting of the network's inputs.

const TRACE_POINTS = 41, CONTOUR_POINTS = 29, SLIDER_STEPS = 200;

// Returns the part of a triangle of [x, y, height] corners that is at or above a level.
function above(corners, level) {
  return corners.flatMap((from, i) => {
    const to = corners[(i + 1) % corners.length], kept = from[2] >= level ? [from] : [];
    if (from[2] >= level === to[2] >= level) return kept;
    const share = (level - from[2]) / (to[2] - from[2]);
    return [...kept, from.map((value, axis) => value + share * (to[axis] - value))];
  });
}

// Wires the controls up, and returns the function that draws.
function profilers(root, network, unit) {
  const { inputs, profiled, cap } = network, typical = () => inputs.map(input => input.mean);
  const panels = [...root.querySelectorAll(".panel")], contour = root.querySelector(".contour");
  const choosers = [...root.querySelectorAll(".contour select")];
  const range = input => [inputs[input].low, inputs[input].high];
  const estimate = changes => estimateLife(network, Object.assign([...values], changes));
  let values = typical(), top = cap ?? 0;

  function drawTraces() {
    const now = estimate({});
    const traces = profiled.map(input => evenly(...range(input), TRACE_POINTS).map(x => [x, ...estimate({ [input]: x })]));
    // The scale only grows, so that a trace which moves is seen to move.
    top = Math.max(top, ...traces.flat().map(row => Math.max(row[1], row[3])));
    root.querySelector(".profiler output").textContent = `Remaining life in ${unit}: ${estimateText(now, cap)}`;
    panels.forEach((panel, place) => {
      const input = profiled[place], [low, high] = range(input), value = values[input];
      const chart = new Chart(panel.querySelector("svg"), [low, high], [0, top]), slider = panel.querySelector("input");
      chart.estimates(traces[place]);
      chart.line([[value, 0], [value, top]], "guide");
      chart.dot([value, now[0]], "mark");
      panel.querySelector("b").textContent = brief(value);
      slider.value = (SLIDER_STEPS * (value - low)) / (high - low);
      slider.setAttribute("aria-valuetext", brief(value));
    });
  }

  function drawContours() {
    const [across, up] = choosers.map(chooser => Number(chooser.value)), readout = contour.querySelector("output");
    const chart = new Chart(contour.querySelector("svg"), range(across), range(up), inputs[across].name, inputs[up].name);
    const at = ([x, y]) => ({ [across]: x, [up]: y });
    const grid = evenly(...range(across), CONTOUR_POINTS).map(x =>
      evenly(...range(up), CONTOUR_POINTS).map(y => [x, y, estimate(at([x, y]))[0]]));
    const triangles = grid.slice(1).flatMap((right, i) => right.slice(1).flatMap((corner, j) =>
      [[grid[i][j], right[j], corner], [grid[i][j], corner, grid[i][j + 1]]]));
    const levels = ticks(0, Math.max(top, 1, ...grid.flat().map(point => point[2])), 10), key = contour.querySelector(".key");
    key.replaceChildren();
    levels.forEach((level, i) => {
      const fill = `hsl(212 62% ${95 - (70 * i) / (levels.length - 1)}%)`;
      const pieces = triangles.map(corners => above(corners, level)).filter(piece => piece.length);
      chart.add("path", { d: pieces.map(piece => pathOf(piece.map(point => chart.at(point))) + "Z").join(""), fill, class: "level" });
      const swatch = key.appendChild(document.createElement("span"));
      swatch.textContent = brief(level);
      swatch.style.borderColor = fill;
    });
    const tell = point => (readout.textContent = `At ${point.map(brief).join(" and ")}: ${estimateText(estimate(at(point)), cap)}`);
    chart.dot([values[across], values[up]], "mark", 5);
    tell([values[across], values[up]]);
    chart.svg.onpointermove = event => tell(chart.under(event));
    chart.svg.onclick = event => {
      Object.assign(values, at(chart.under(event)));
      draw();
    };
  }

  function draw() {
    drawTraces();
    if (contour) drawContours();
  }

  panels.forEach((panel, place) => {
    const slider = panel.querySelector("input"), [low, high] = range(profiled[place]);
    slider.max = SLIDER_STEPS;
    slider.oninput = () => {
      values[profiled[place]] = low + ((high - low) * slider.value) / SLIDER_STEPS;
      draw();
    };
  });
  choosers.forEach((chooser, place) => {
    const other = choosers[1 - place];
    chooser.onchange = () => {
      if (other.value === chooser.value) other.selectedIndex = chooser.selectedIndex ? 0 : 1;
      drawContours();
    };
  });
  root.querySelector(".profiler button").onclick = () => {
    [values, top] = [typical(), cap ?? 0];
    draw();
  };
  return draw;
}
