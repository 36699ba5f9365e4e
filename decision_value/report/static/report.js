// What every page has: its pitches, its section links, "more" buttons, downloads and print.
const all = (selector, within = document) => [...within.querySelectorAll(selector)];

for (const svg of all("svg[data-pitch]")) Pitch.draw(svg, JSON.parse(svg.dataset.pitch));

// A spreadsheet would run text that starts like a formula.
const field = (value) => (typeof value === "string" ? `"${value.replace(/^(\s*[=+\-@]|[\t\r])/, "'$&").replaceAll('"', '""')}"` : (value ?? ""));
const csv = (rows) => `\ufeff${rows.map((row) => `${row.map(field)}\r\n`).join("")}`;
const save = (download, text) => Object.assign(document.createElement("a"), { href: URL.createObjectURL(new Blob([text])), download }).click();

// Paper has all that the screen folds away.
addEventListener("beforeprint", () => {
  const closed = all("details:not([open])");
  for (const details of closed) details.open = true;
  addEventListener("afterprint", () => closed.forEach((details) => (details.open = false)), { once: true });
});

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
    cards.forEach((card, index) => card.classList.toggle("later", index >= count));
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
