// Drawing. Names reach the page through textContent alone.
export const $ = (id) => document.getElementById(id);
export const per100 = (value) => (value >= 0 ? "+" : "−") + Math.abs(100 * value).toFixed(2);
export const words = (name) => name.replace("take_on", "take-on").replaceAll("_", " ");
const INK = "#1f2933", GREEN = "#009e73";

export function add(parent, tag, attributes = {}, text = "") {
  const node = document.createElementNS(parent.namespaceURI, tag);
  for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
  node.textContent = text;
  return parent.appendChild(node);
}

export function drawPitch(moment, actions) {
  const svg = $("pitch");
  svg.replaceChildren();
  add(svg, "path", { class: "line", d: "M0 0H105V68H0ZM52.5 0V68M0 13.84H16.5V54.16H0M105 13.84H88.5V54.16H105M0 24.84H5.5V43.16H0M105 24.84H99.5V43.16H105M0 30.34H-1.5V37.66H0M105 30.34H106.5V37.66H105" });
  add(svg, "circle", { class: "line", cx: 52.5, cy: 34, r: 9.15 });
  add(svg, "polygon", { class: "view", points: moment.visible_area.map(([x, y]) => `${x},${68 - y}`).join(" ") });
  const [bx, by] = [moment.ball[0], 68 - moment.ball[1]];
  actions.forEach((action, index) => {
    const [x, y, colour] = [action.x, 68 - action.y, index === 1 ? GREEN : INK];
    const turn = Math.atan2(y - by, x - bx);
    add(svg, "line", { class: "arrow", x1: bx, y1: by, x2: x, y2: y, stroke: colour, "stroke-dasharray": action.supported ? "none" : "1 1" });
    add(svg, "path", { class: "arrow", d: "M0.4 0L-1.6 0.9V-0.9Z", fill: colour, transform: `translate(${x} ${y}) rotate(${(turn * 180) / Math.PI})` });
  });
  const player = (side, index, [x, y]) => {
    const shape = side === "teammates" || side === "ball" ? { cx: x, cy: 68 - y, r: 1.3 } : { x: x - 1.2, y: 66.8 - y, width: 2.4, height: 2.4 };
    const colour = { teammates: "ours", ball: "" }[side] ?? "theirs";
    add(svg, shape.r ? "circle" : "rect", { ...shape, class: `player ${colour}`, "data-side": side, "data-index": index });
  };
  for (const side of ["teammates", "opponents"]) moment[side].forEach((place, index) => player(side, index, place));
  if (moment.keeper) player("keeper", 0, moment.keeper);
  player("ball", 0, moment.ball);
  actions.forEach((action, index) => add(svg, "text", { class: "tag", x: Math.min(action.x + 1.5, 105), y: 68 - action.y + (index === 1 ? 3.6 : -1.6), fill: index === 1 ? GREEN : INK }, index + 1));
}

export function drawAnswer(answer) {
  const pixels = Uint8ClampedArray.from(atob(answer.pixels), (byte) => byte.charCodeAt(0));
  $("colours").getContext("2d").putImageData(new ImageData(pixels, 105, 68), 0, 0);
  $("bar").className = answer.diverging ? "diverging" : "";
  $("stops").replaceChildren();
  for (const stop of answer.stops) add($("stops"), "span", {}, Number(stop.toPrecision(2)));
  const share = (value) => `${Math.round(100 * value)}%`;
  const shots = "shot_probability" in answer ? ` Players shoot here ${share(answer.shot_probability)} of the time; the optimal policy, ${share(answer.optimal_shot_probability)}.` : "";
  $("label").textContent = `${answer.label}.${$("surface").value === "dv" ? " Faded: no data to support a pass there." : shots}`;
  $("actions").replaceChildren();
  answer.actions.forEach((action, index) => {
    const row = add($("actions"), "tr");
    if (index === 1 && action.dv === answer.actions[0].dv) return add(row, "td", { colspan: 4 }, "2. No better option is known.");
    const name = add(row, "td", {}, `${index + 1}. ${["Chosen", "Best option"][index] ?? "Your click"}: ${words(action.type)}`);
    add(name, "small", {}, action.explanation);
    if (action.note) add(name, "small", {}, `Unsupported: ${action.note}`);
    for (const text of [per100(action.dv), per100(action.advantage), (100 * action.xt).toFixed(2)]) add(row, "td", {}, text);
  });
}

export function drawCurves(steps, current, go) {
  const svg = $("curves");
  svg.replaceChildren();
  const series = [["epo_goals", "#e69f00", "M-3-3H3V3H-3Z"], ["epo_goals_optimal", "#0072b2", "M0-4L4 3H-4Z"], ["dv", INK, "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"]];
  const values = steps.flatMap((step) => series.map(([name]) => step[name] ?? 0));
  const [low, high] = [Math.min(0, ...values), Math.max(0.005, ...values)];
  const width = 305 / steps.length;
  const x = (index) => 50 + (index + 0.5) * width;
  const y = (value) => 140 - (130 * (value - low)) / (high - low);
  steps.forEach((step, index) => {
    const band = add(svg, "rect", { x: x(index) - width / 2, y: 0, width, height: 150, fill: index === current ? "#e4ecf2" : "transparent", cursor: "pointer" });
    add(band, "title", {}, `${step.clock} ${step.known_as}, ${words(step.type)}`);
    band.onclick = () => go(step.event_id);
  });
  const marks = add(svg, "g", { "pointer-events": "none" });
  add(marks, "line", { x1: 50, x2: 355, y1: y(0), y2: y(0), stroke: "#9aa5b1" });
  for (const value of [0, high, low].filter((value, index) => !index || Math.abs(y(value) - y(0)) > 12)) add(marks, "text", { x: 45, y: y(value) + 4, "text-anchor": "end" }, per100(value));
  add(marks, "text", { x: 50, y: 165 }, steps[0].clock);
  add(marks, "text", { x: 355, y: 165, "text-anchor": "end" }, steps.at(-1).clock);
  for (const [name, colour, mark] of series) {
    const points = steps.flatMap((step, index) => (step[name] == null ? [] : [`${x(index)},${y(step[name])}`]));
    add(marks, "polyline", { points: points.join(" "), fill: "none", stroke: colour });
    for (const point of points) add(marks, "path", { d: mark, fill: colour, transform: `translate(${point})` });
  }
}
