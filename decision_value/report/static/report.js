// Draws a page's pitches and charts from the data in it, and adds its section links and "more" buttons.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

for (const svg of all("svg[data-pitch]")) Pitch.draw(svg, JSON.parse(svg.dataset.pitch));

for (const svg of all("svg[data-timeline]")) {
  const { lines, goals, periods } = JSON.parse(svg.dataset.timeline);
  const [times, values] = [0, 1].map((axis) => lines.flat().map((point) => point[axis]));
  const [low, high] = [Math.min(...values), Math.max(...values, 0.1)];
  const x = (minute) => 36 + (376 * minute) / Math.max(...times, 1);
  const y = (value) => 175 - (165 * (value - low)) / (high - low);
  const sides = ["teammates", "opponents"];
  for (const value of [0, high / 2, high]) {
    Pitch.add(svg, "line", { x1: 36, x2: 412, y1: y(value), y2: y(value) });
    Pitch.add(svg, "text", { x: 30, y: y(value) + 4, "text-anchor": "end" }, value.toFixed(1));
  }
  for (const { at, name } of periods) {
    Pitch.add(svg, "line", { x1: x(at), x2: x(at), y1: 8, y2: name ? 195 : 175 });
    Pitch.add(svg, "text", { x: x(at) + 4, y: 193 }, name);
  }
  lines.forEach((line, side) => Pitch.add(svg, "polyline", { class: sides[side], points: line.map(([at, value]) => `${x(at)},${y(value)}`).join(" ") }));
  for (const { side, at } of goals) {
    const [, value] = lines[side].find((point) => point[0] >= at) ?? lines[side].at(-1);
    Pitch.add(svg, "circle", { class: sides[side], cx: x(at), cy: y(value), r: 5 });
  }
}

const headings = all("main h2");
if (headings.length > 2) {
  headings.forEach((heading, index) => {
    heading.id ||= `section-${index + 1}`;
    Pitch.add(document.getElementById("sections"), "a", { href: `#${heading.id}` }, heading.textContent);
  });
}

const AT_A_TIME = 3;
for (const list of all(".moments")) {
  const cards = [...list.children];
  const button = list.insertAdjacentElement("afterend", document.createElement("button"));
  let count = Math.max(AT_A_TIME, cards.findIndex((card) => `#${card.id}` === location.hash) + 1);
  const show = () => {
    cards.forEach((card, index) => (card.hidden = index >= count));
    Object.assign(button, { hidden: count >= cards.length, textContent: `Show more (${cards.length - count} left)` });
  };
  button.onclick = () => ((count += AT_A_TIME), show());
  show();
}

for (const box of all(".scroll")) {
  const sign = Object.assign(document.createElement("p"), { className: "more-columns", textContent: "Scroll sideways for more columns →" });
  box.before(sign);
  const check = () => (sign.hidden = box.scrollWidth <= box.clientWidth + 1);
  new ResizeObserver(check).observe(box);
  check();
}
