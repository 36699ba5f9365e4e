// The one drawing of a pitch, for the report and the explorer. Places are metres, with y = 0 at the bottom.
// Names reach the page through textContent alone.
const Pitch = (() => {
  const LINES = "M0 0H105V68H0ZM52.5 0V68M0 13.84H16.5V54.16H0M105 13.84H88.5V54.16H105M0 24.84H5.5V43.16H0M105 24.84H99.5V43.16H105M0 30.34H-1.5V37.66H0M105 30.34H106.5V37.66H105M43.35 34a9.15 9.15 0 1 0 18.3 0a9.15 9.15 0 1 0-18.3 0";
  const SIDES = { teammates: "team-mate", opponents: "opponent", keeper: "goalkeeper", ball: "player on the ball" };

  const WHOLE = { x: -3, y: -3, width: 111, height: 74 };
  const sizeOf = (svg) => Number(svg.style.getPropertyValue("--size")); // of marks, which grow less than the pitch when it is cropped

  function add(parent, tag, attributes = {}, text = "") {
    const node = parent.ownerDocument.createElementNS(parent.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return parent.appendChild(node);
  }

  function arrow(svg, [x1, y1], [x2, y2], kind, more = {}) {
    const group = add(svg, "g", { class: `arrow ${kind}`, ...more });
    const turn = (Math.atan2(y1 - y2, x2 - x1) * 180) / Math.PI;
    add(group, "line", { x1, y1: 68 - y1, x2, y2: 68 - y2 });
    add(group, "path", { d: "M0.6 0L-1.8 1.1V-1.1Z", transform: `translate(${x2} ${68 - y2}) rotate(${turn}) scale(${sizeOf(svg)})` });
  }

  // Everyone in a moment as { side, index, at }, where `at` is x, y and perhaps a velocity.
  const players = (moment) => [
    ...["teammates", "opponents"].flatMap((side) => moment[side].map((at, index) => ({ side, index, at }))),
    ...["keeper", "ball"].filter((side) => moment[side]).map((side) => ({ side, index: 0, at: moment[side] })),
  ];

  function player(svg, { side, index, at: [x, y] }, kind = "player") {
    const group = add(svg, "g", { class: `${kind} ${side}`, transform: `translate(${x} ${68 - y}) scale(${sizeOf(svg)})`, "data-side": side, "data-index": index });
    if (side === "teammates" || side === "ball") add(group, "circle", { r: 1.4 });
    else add(group, "rect", side === "keeper" ? { x: -1.7, y: -1.7, width: 3.4, height: 3.4 } : { x: -1.25, y: -1.25, width: 2.5, height: 2.5 });
    if (side === "keeper") add(group, "text", { y: 1 }, "K");
    return group;
  }

  function zones(svg, cells) {
    for (const { zone, shade, text, average, marked } of cells) {
      const [x, y] = [35 * Math.floor(zone / 3), (68 / 3) * (2 - (zone % 3))];
      const group = add(svg, "g", { class: marked ? "zone clear" : "zone" });
      add(group, "rect", { x: x + 0.5, y: y + 0.5, width: 34, height: 68 / 3 - 1, class: shade > 0 ? "above" : "below", "fill-opacity": 0.5 * Math.abs(shade) });
      add(group, "text", { x: x + 17.5, y: y + 12 }, text);
      add(group, "text", { x: x + 17.5, y: y + 18, class: "average" }, average && `(${average})`);
    }
  }

  function network(svg, { links, people }) {
    const most = Math.max(...links.map((link) => link.passes));
    for (const { from, to, passes } of links) add(svg, "line", { class: "link", x1: from[0], y1: 68 - from[1], x2: to[0], y2: 68 - to[1], "stroke-width": (1.6 * passes) / most });
    for (const { at } of people) player(svg, { side: "opponents", index: 0, at });
    const taken = people.map(({ at }) => ({ x: at[0] - 1.5, y: 66.5 - at[1], width: 3, height: 3 }));
    for (const { at, name } of people) taken.push(label(svg, [at[0], 68 - at[1]], name, taken));
  }

  // Writes a name at the nearest place that overlaps nothing `taken`, with a line to it if that is far. Returns its box.
  function label(svg, [x, y], name, taken) {
    const text = add(svg, "text", { class: "tag" }, name);
    const [width, height] = [text.getComputedTextLength() + 1.4, 4.8];
    const overlap = (a, b) => a.x < b.x + b.width && b.x < a.x + a.width && a.y < b.y + b.height && b.y < a.y + a.height;
    const boxes = [1.7, 4, 7, 11, 16].flatMap((gap) =>
      [[0, -1], [0, 1], [1, 0], [-1, 0], [1, -1], [-1, -1], [1, 1], [-1, 1]].map(([right, down]) => ({
        x: x - width / 2 + right * (gap + width / 2), y: y - height / 2 + down * (gap + height / 2), width, height,
        leader: gap > 2 && { x2: x + right * gap, y2: y + down * gap },
      })),
    );
    const fits = (box) => box.x > -3 && box.x + width < 108 && box.y > -3 && box.y + height < 71 && !taken.some((other) => overlap(box, other));
    const box = boxes.find(fits) ?? boxes[0];
    if (box.leader) add(svg, "line", { class: "leader", x1: x, y1: y, ...box.leader });
    text.setAttribute("x", box.x + width / 2);
    text.setAttribute("y", box.y + 3.6);
    return box;
  }

  // The part of the pitch that holds these places, and near the goal that too, in the proportions of the whole.
  function around(places) {
    const held = places.some(([x]) => x > 80) ? [...places, [103, 34]] : places;
    const [xs, ys] = [held.map(([x]) => x), held.map(([, y]) => 68 - y)];
    const span = (values) => Math.max(...values) - Math.min(...values) + 14;
    const width = Math.min(WHOLE.width, Math.max(51, span(xs), 1.5 * span(ys)));
    const start = (values, size, whole) => Math.min(Math.max((Math.max(...values) + Math.min(...values) - size) / 2, -3), whole - 3 - size);
    return { x: start(xs, width, WHOLE.width), y: start(ys, width / 1.5, WHOLE.height), width, height: width / 1.5 };
  }

  // `drawing` holds zones, or a network, or a moment with its arrows and where the ball went.
  function draw(svg, drawing) {
    const play = () => [drawing.ball, drawing.went ?? drawing.ball, ...drawing.arrows.map(({ to }) => to)];
    const { x, y, width, height } = drawing.view ?? (drawing.cropped ? around(play()) : WHOLE);
    svg.replaceChildren();
    svg.setAttribute("viewBox", `${x} ${y} ${width} ${height}`);
    svg.style.setProperty("--size", (width / WHOLE.width) ** 0.6);
    add(svg, "path", { class: "line", d: LINES });
    if (drawing.zones) return zones(svg, drawing.zones);
    if (drawing.links) return network(svg, drawing);
    add(svg, "polygon", { class: "view", points: drawing.visible_area.map(([x, y]) => `${x},${68 - y}`).join(" ") });
    for (const ghost of drawing.ghosts ?? []) player(svg, ghost, "ghost");
    for (const { to, kind } of drawing.arrows) arrow(svg, drawing.ball, to, kind);
    const drawn = players(drawing).map((one) => ({ ...one, node: player(svg, one) }));
    if (drawing.went) add(svg, "path", { class: "went", d: "M-1.2-1.2L1.2 1.2M-1.2 1.2L1.2-1.2", transform: `translate(${drawing.went[0]} ${68 - drawing.went[1]}) scale(${sizeOf(svg)})` });
    return drawn;
  }

  return { add, around, arrow, draw, players, SIDES };
})();
