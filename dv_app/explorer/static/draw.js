// Drawing. Names reach the page through textContent alone.
export const $ = (id) => document.getElementById(id);
export const { add } = Pitch;
export const goals = (value) => (value < 0 ? "−" : "") + Math.abs(value).toFixed(3);
export const words = (name) => name.replace("take_on", "take-on").replaceAll("_", " ");
const share = (value) => `${Math.round(100 * value)}%`;
const ROLES = { chosen: "Chosen", better: "Better option", tried: "Your pass" };
export const RUNNING = 3; // m/s from which a run is drawn, unless it was given by hand

// `scene` is the moment as edited, and `real` as it was. Whoever had the keyboard's focus keeps it.
export function drawPitch(scene, real, actions, cursor) {
  const svg = $("pitch");
  const focused = svg.contains(document.activeElement) && { ...document.activeElement.dataset };
  const stands = (moment, { side, at }, numbers) => Pitch.players(moment).some((one) => one.side === side && `${one.at.slice(0, numbers)}` === `${at.slice(0, numbers)}`);
  const drawn = Pitch.draw(svg, {
    ...scene,
    view: $("zoom").ariaPressed === "true" ? Pitch.around([real.ball, [real.decision.aim_x, real.decision.aim_y]]) : undefined,
    visible_area: real.seen ? real.visible_area : [],
    ghosts: Pitch.players(real).filter((one) => !stands(scene, one, 2)),
    arrows: actions.map((action) => ({ to: [action.x, action.y], kind: `${action.role} ${action.supported ? "" : "unsupported"}` })),
    went: real.decision.type === "take_on" ? null : [real.decision.end_x, real.decision.end_y],
  });
  const { x, y, width, height } = svg.viewBox.baseVal;
  const laid = { left: -x / width, top: -y / height, width: 105 / width, height: 68 / height };
  for (const [name, part] of Object.entries(laid)) $("colours").style[name] = `${100 * part}%`;
  for (const one of drawn) {
    const [x, y, vx = 0, vy = 0] = one.at;
    if (Math.hypot(vx, vy) >= (stands(real, one, 4) ? RUNNING : 0.5)) Pitch.arrow(svg, [x, y], [x + vx, y + vy], "run");
    const about = { tabindex: 0, role: "button", "aria-label": `${Pitch.SIDES[one.side]} at ${x.toFixed(0)}, ${y.toFixed(0)}` };
    for (const [name, value] of Object.entries(about)) one.node.setAttribute(name, value);
    if (focused.side === one.side && Number(focused.index) === one.index) one.node.focus({ preventScroll: true });
  }
  if (focused.side && !svg.contains(document.activeElement)) svg.focus({ preventScroll: true });
  actions.forEach((action, index) => add(svg, "text", { class: "tag", x: Math.min(action.x + 2, 105), y: 68 - action.y + (action.role === "better" ? 4 : -1.8) }, index + 1));
  add(svg, "path", { class: "cursor", d: "M-2 0H2M0-2V2", transform: `translate(${cursor[0]} ${68 - cursor[1]})` });
}

export function clearAnswer(saying) {
  $("colours").getContext("2d").clearRect(0, 0, 105, 68);
  for (const id of ["actions", "stops", "shots"]) $(id).replaceChildren();
  $("readout").textContent = saying;
}

function drawLegend(answer) {
  const pixels = Uint8ClampedArray.from(atob(answer.pixels), (byte) => byte.charCodeAt(0));
  $("colours").getContext("2d").putImageData(new ImageData(pixels, 105, 68), 0, 0);
  $("bar").className = answer.diverging ? "diverging" : "";
  const ends = answer.open_ends ? [" or less", "", " or more"] : ["", "", ""];
  answer.stops.forEach((stop, index) => add($("stops"), "span", {}, (typeof stop === "string" ? stop : `${Number(stop.toPrecision(2))}`.replace("-", "−")) + ends[index]));
  const shots = "shot_probability" in answer ? ` Players shoot here ${share(answer.shot_probability)} of the time; the optimal policy, ${share(answer.optimal_shot_probability)}.` : "";
  $("label").textContent = `Colours: ${answer.label}.${answer.grey && ` Grey: ${answer.grey}.`}`;
  $("shots").textContent = shots;
}

export function drawAnswer(answer) {
  clearAnswer("");
  drawLegend(answer);
  $("real-column").hidden = !answer.edited;
  answer.actions.forEach((action, index) => {
    const row = add($("actions"), "tr");
    const name = add(row, "td", { class: action.role }, `${index + 1}. ${ROLES[action.role]}: ${words(action.type)}${action.player ? ` to ${action.player}` : ""}`);
    if (action.keep_probability !== null) add(name, "small", {}, `${share(action.keep_probability)} to ${action.type === "shot" ? "score" : "keep it"}: ${goals(action.value_if_kept)} if so, ${goals(action.value_if_lost)} if not`);
    if (action.note) add(name, "small", { class: "warning" }, `${action.note[0].toUpperCase()}${action.note.slice(1)}.`);
    for (const value of [action.dv, ...(answer.edited ? [action.real_dv] : []), action.advantage]) add(row, "td", {}, goals(value));
  });
  const [chosen, better, tried] = ["chosen", "better", "tried"].map((role) => answer.actions.findLast((action) => action.role === role));
  const outdone = answer.actions.some((action) => action.clearly_better);
  const verdict = better ? `A ${words(better.type)} is better: ${goals(better.dv)}.` : !answer.judged ? "No other option is judged here." : outdone ? "" : "No other option was clearly better.";
  const yours = tried ? `Your pass: ${goals(tried.dv)}${remark(tried, chosen, answer.judged && !better)}.` : "";
  $("readout").textContent = [`Chosen: ${goals(chosen.dv)}${answer.edited ? ` (was ${goals(chosen.real_dv)})` : ""}.`, verdict, yours].filter(Boolean).join(" ");
}

// Why a pass that is worth more than the choice is not called the better option.
function remark(tried, chosen, unblamed) {
  if (tried.dv <= chosen.dv || goals(tried.dv) === goals(chosen.dv)) return "";
  if (!tried.supported) return ", but the data does not support it";
  if (!tried.clearly_better) return ", too close to call";
  return unblamed ? ", but players seldom try it, or its value is unsure" : "";
}

export function drawCurves(steps, current, go) {
  const svg = $("curves");
  svg.replaceChildren();
  const series = [["epo_goals", "#e69f00", "M-3-3H3V3H-3Z"], ["epo_goals_optimal", "#0072b2", "M0-4L4 3H-4Z"], ["dv", "#1f2933", "M-3 0a3 3 0 1 0 6 0a3 3 0 1 0-6 0"]];
  const values = steps.flatMap((step) => series.map(([name]) => step[name] ?? 0));
  const [low, high] = [Math.min(0, ...values), Math.max(0.005, ...values)];
  const width = 305 / steps.length;
  const x = (index) => 50 + (index + 0.5) * width;
  const y = (value) => 140 - (130 * (value - low)) / (high - low);
  steps.forEach((step, index) => {
    const band = add(svg, "rect", { x: x(index) - width / 2, y: 0, width, height: 150, fill: index === current ? "#e4ecf2" : "transparent", cursor: "pointer" });
    add(band, "title", {}, `${step.clock} ${step.known_as}, ${words(step.type)}`);
    band.onclick = () => go(step.event_id, step.match_id);
  });
  const marks = add(svg, "g", { "pointer-events": "none" });
  add(marks, "line", { x1: 50, x2: 355, y1: y(0), y2: y(0), stroke: "#9aa5b1" });
  for (const value of [0, high, low].filter((value, index) => !index || Math.abs(y(value) - y(0)) > 12)) add(marks, "text", { x: 45, y: y(value) + 4, "text-anchor": "end" }, goals(value));
  add(marks, "text", { x: 50, y: 165 }, steps[0].clock);
  add(marks, "text", { x: 355, y: 165, "text-anchor": "end" }, steps.at(-1).clock);
  for (const [name, colour, mark] of series) {
    const points = steps.flatMap((step, index) => (step[name] == null ? [] : [`${x(index)},${y(step[name])}`]));
    add(marks, "polyline", { points: points.join(" "), fill: "none", stroke: colour });
    for (const point of points) add(marks, "path", { d: mark, fill: colour, transform: `translate(${point})` });
  }
}
