// The one drawing of a pitch, for the report and the explorer. Places are metres, with y = 0 at the bottom.
// Names reach the page through textContent alone.
const Pitch = (() => {
  const LINES = "M0 0H105V68H0ZM52.5 0V68M0 13.84H16.5V54.16H0M105 13.84H88.5V54.16H105M0 24.84H5.5V43.16H0M105 24.84H99.5V43.16H105M0 30.34H-1.5V37.66H0M105 30.34H106.5V37.66H105M43.35 34a9.15 9.15 0 1 0 18.3 0a9.15 9.15 0 1 0-18.3 0";
  const SIDES = { teammates: "team-mate", opponents: "opponent", keeper: "goalkeeper", ball: "player on the ball" };

  function add(parent, tag, attributes = {}, text = "") {
    const node = document.createElementNS(parent.namespaceURI, tag);
    for (const [name, value] of Object.entries(attributes)) node.setAttribute(name, value);
    node.textContent = text;
    return parent.appendChild(node);
  }

  function arrow(svg, [x1, y1], [x2, y2], kind, more = {}) {
    const group = add(svg, "g", { class: `arrow ${kind}`, ...more });
    const turn = (Math.atan2(y1 - y2, x2 - x1) * 180) / Math.PI;
    add(group, "line", { x1, y1: 68 - y1, x2, y2: 68 - y2 });
    add(group, "path", { d: "M0.6 0L-1.8 1.1V-1.1Z", transform: `translate(${x2} ${68 - y2}) rotate(${turn})` });
  }

  // Everyone in a moment as { side, index, at }, where `at` is x, y and perhaps a velocity.
  const players = (moment) => [
    ...["teammates", "opponents"].flatMap((side) => moment[side].map((at, index) => ({ side, index, at }))),
    ...["keeper", "ball"].filter((side) => moment[side]).map((side) => ({ side, index: 0, at: moment[side] })),
  ];

  function player(svg, { side, index, at: [x, y] }, kind = "player") {
    const group = add(svg, "g", { class: `${kind} ${side}`, transform: `translate(${x} ${68 - y})`, "data-side": side, "data-index": index });
    if (side === "teammates" || side === "ball") add(group, "circle", { r: 1.4 });
    else add(group, "rect", side === "keeper" ? { x: -1.7, y: -1.7, width: 3.4, height: 3.4 } : { x: -1.25, y: -1.25, width: 2.5, height: 2.5 });
    if (side === "keeper") add(group, "text", { y: 1 }, "K");
    return group;
  }

  function zones(svg, cells) {
    for (const { zone, shade, text, grade } of cells) {
      const [x, y] = [35 * Math.floor(zone / 3), (68 / 3) * (2 - (zone % 3))];
      const group = add(svg, "g", { class: `zone ${grade}` });
      add(group, "rect", { x: x + 0.5, y: y + 0.5, width: 34, height: 68 / 3 - 1, class: shade > 0 ? "above" : "below", "fill-opacity": 0.6 * Math.abs(shade) });
      add(group, "text", { x: x + 17.5, y: y + 12 }, text);
      if (grade) add(group, "text", { x: x + 17.5, y: y + 18, class: "grade" }, grade);
    }
  }

  function network(svg, { links, people }) {
    const most = Math.max(...links.map((link) => link.passes));
    for (const { from, to, passes } of links) add(svg, "line", { class: "link", x1: from[0], y1: 68 - from[1], x2: to[0], y2: 68 - to[1], "stroke-width": (1.6 * passes) / most });
    for (const { at } of people) player(svg, { side: "opponents", index: 0, at });
    for (const { at, name } of people) add(svg, "text", { class: "tag", x: at[0], y: 65.6 - at[1] }, name);
  }

  // `drawing` holds zones, or a network, or a moment with its arrows and where the ball went.
  function draw(svg, drawing) {
    svg.replaceChildren();
    svg.setAttribute("viewBox", "-3 -3 111 74");
    add(svg, "path", { class: "line", d: LINES });
    if (drawing.zones) return zones(svg, drawing.zones);
    if (drawing.links) return network(svg, drawing);
    add(svg, "polygon", { class: "view", points: drawing.visible_area.map(([x, y]) => `${x},${68 - y}`).join(" ") });
    for (const ghost of drawing.ghosts ?? []) player(svg, ghost, "ghost");
    for (const { to, kind } of drawing.arrows) arrow(svg, drawing.ball, to, kind);
    const drawn = players(drawing).map((one) => ({ ...one, node: player(svg, one) }));
    if (drawing.went) add(svg, "path", { class: "went", d: "M-1.2-1.2L1.2 1.2M-1.2 1.2L1.2-1.2", transform: `translate(${drawing.went[0]} ${68 - drawing.went[1]})` });
    return drawn;
  }

  return { add, arrow, draw, players, SIDES };
})();
