// A match's chart of value added, drawn at the width of its card.
function drawTimeline(svg) {
  const { lines, goals, ticks } = JSON.parse(svg.dataset.timeline);
  const [width, height, left, bottom] = [Math.max(svg.clientWidth, 280), 280, 40, 250];
  const [times, values] = [0, 1].map((axis) => lines.flat().map((point) => point[axis]));
  const [least, most] = [Math.min(...values), Math.max(...values, 0.1)];
  const step = [0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10].find((size) => (most - least) / size <= 6) ?? 50;
  const [low, high] = [Math.floor(least / step + 0.2), Math.ceil(most / step)];
  const floor = Math.min(low * step, least);
  const x = (minute) => left + ((width - left - 10) * minute) / Math.max(...times, 1);
  const y = (value) => bottom - ((bottom - 12) * (value - floor)) / (high * step - floor);
  const sides = ["teammates", "opponents"];
  svg.replaceChildren();
  svg.setAttribute("viewBox", `0 0 ${width} ${height}`);
  for (let count = low; count <= high; count++) {
    const value = +(count * step).toFixed(2);
    Pitch.add(svg, "line", { x1: left, x2: width - 10, y1: y(value), y2: y(value) });
    Pitch.add(svg, "text", { x: left - 6, y: y(value) + 4, "text-anchor": "end" }, `${value}`.replace("-", "−"));
  }
  for (const { at, minute, kick_off } of ticks) {
    Pitch.add(svg, "line", { x1: x(at), x2: x(at), y1: kick_off ? 12 : bottom, y2: bottom + 6 });
    Pitch.add(svg, "text", { x: x(at), y: bottom + 22, "text-anchor": "middle" }, `${minute}′`);
  }
  lines.forEach((line, side) => Pitch.add(svg, "polyline", { class: sides[side], points: line.map(([at, value]) => `${x(at)},${y(value)}`).join(" ") }));
  for (const { side, at } of goals) {
    const [, value] = lines[side].find((point) => point[0] >= at) ?? lines[side].at(-1);
    Pitch.add(svg, "circle", { class: sides[side], cx: x(at), cy: y(value), r: 6 });
  }
}

for (const svg of all("svg[data-timeline]")) {
  drawTimeline(svg);
  addEventListener("resize", () => drawTimeline(svg));
}
