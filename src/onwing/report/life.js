// Each system's pictures of remaining life.

function drawChecks(figure, { checks, cap }, unit) {
  const points = checks.map(row => row.slice(3)), top = Math.max(...points.flat());
  const chart = new Chart(figure.querySelector("svg"), [0, top], [0, top], `Predicted, ${unit}`, `Actual, ${unit}`);
  const turned = points.map(([actual, predicted]) => [predicted, actual]);
  for (const point of turned) chart.dot(point, "point", 2.2);
  chart.line([[0, 0], [top, top]], "guide");
  chart.follow(turned, Math.hypot, nearest => {
    const [aircraft, position, flight, actual, predicted] = checks[nearest];
    const part = `${aircraft} ${position}`.trim();
    figure.querySelector("output").textContent =
      `${part}, flight ${flight}: actual ${lifeText(actual, cap)}, predicted ${lifeText(predicted, cap)}`;
  });
}

function drawHistory(figure, { parts, cap }, unit) {
  const { now, note, points } = parts[figure.querySelector("select").selectedIndex];
  const svg = figure.querySelector("svg"), readout = figure.querySelector("output");
  const tellNow = () => (readout.textContent = `Now: ${now}${note ? ` (${note})` : ""}`);
  tellNow();
  readout.classList.toggle("unknown", note !== null);
  svg.onpointerleave = tellNow;
  if (!points.length) {
    svg.replaceChildren();
    svg.onpointermove = svg.onpointerdown = null;
    addShape(svg, "text", { x: "50%", y: "50%" }, "No flight of this part has an estimate.");
    return;
  }
  const top = cap ?? Math.max(...points.map(row => row[3])), last = points.at(-1);
  const chart = new Chart(svg, [points[0][0], last[0]], [0, top], `The aircraft's ${unit}`, `Remaining life, ${unit}`);
  chart.estimates(points);
  chart.dot(last, "last");
  chart.follow(points, Math.abs, nearest => {
    const [usage, ...estimate] = points[nearest];
    readout.textContent = `At ${usage.toLocaleString("en")} ${unit}: ${estimateText(estimate, cap)}`;
  });
}

for (const root of document.querySelectorAll(".life")) {
  const data = JSON.parse(root.querySelector("script").textContent), unit = root.dataset.unit;
  const checks = root.querySelector(".checks"), history = root.querySelector(".history"), drawings = [];
  if (checks) drawings.push(() => drawChecks(checks, data, unit));
  if (history) {
    history.querySelector("select").onchange = () => drawHistory(history, data, unit);
    drawings.push(() => drawHistory(history, data, unit));
  }
  if (root.querySelector(".profiler")) drawings.push(profilers(root, data.network, unit));
  let width;
  const fit = () => {
    if (width === root.clientWidth) return;
    width = root.clientWidth;
    for (const draw of drawings) draw();
  };
  fit();
  addEventListener("resize", fit);
}
