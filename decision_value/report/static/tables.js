// Sorting any table, and filtering and downloading the list of players, whose state is in the page's address.
const [search, position, minutes, download] = ["search", "position", "minutes", "download"].map((id) => document.getElementById(id));
const asked = new URLSearchParams(location.search);

function remember(state) {
  for (const [name, value] of Object.entries(state)) value ? asked.set(name, value) : asked.delete(name);
  history.replaceState(null, "", `?${asked}${location.hash}`);
}

function sortBy(heading, direction) {
  const sign = direction === "ascending" ? 1 : -1;
  const cell = (row) => row.cells[heading.cellIndex];
  const value = (row) => parseFloat(cell(row).dataset.value ?? cell(row).textContent.replace("−", "-").replaceAll(",", ""));
  const order = heading.classList.contains("text")
    ? (a, b) => sign * cell(a).textContent.localeCompare(cell(b).textContent)
    : (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b));
  for (const other of heading.parentNode.cells) other.ariaSort = null;
  heading.ariaSort = direction;
  for (const body of heading.closest("table").tBodies) body.append(...all("tr:not(.divider)", body).sort(order));
}

for (const heading of all(".sortable thead th")) {
  heading.tabIndex = 0;
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const rising = heading.ariaSort ? heading.ariaSort === "descending" : heading.matches(".text, .rank");
    sortBy(heading, rising ? "ascending" : "descending");
    if (search) remember({ sort: heading.textContent, order: heading.ariaSort });
  };
  if (search && heading.textContent === asked.get("sort")) sortBy(heading, asked.get("order") === "ascending" ? "ascending" : "descending");
}

if (search) {
  const [boxes, rows] = [[search, position, minutes], all("tr[data-position]")];
  const filter = () => {
    for (const row of rows) {
      const named = search.value.toLowerCase().split(" ").every((word) => row.dataset.names.includes(word));
      const placed = position.value === "" || row.dataset.position === position.value;
      row.hidden = !(named && placed && Number(row.dataset.minutes) >= Number(minutes.value));
    }
    for (const divider of all(".divider")) divider.hidden = !divider.parentNode.querySelector("tr[data-position]:not([hidden])");
    const count = rows.filter((row) => !row.hidden).length;
    document.getElementById("count").textContent = count ? `${count} of ${rows.length} players.` : "No player fits that search.";
  };
  for (const box of boxes) {
    box.value = asked.get(box.id) ?? "";
    box.oninput = () => (filter(), remember({ [box.id]: box.value }));
  }
  filter();

  const figures = (cell) => cell.textContent.replaceAll("−", "-").replaceAll(",", "").match(/-?\d+(\.\d+)?/g) ?? [];
  download.onclick = () => {
    const columns = all(".players thead th");
    const ends = (heading) => (heading.matches(".ranged") ? ["", ", low", ", high"] : [""]);
    const name = (heading) => heading.textContent + (heading.title && ` (${heading.title})`);
    const fields = (heading, cell) => (heading.matches(".text") ? [cell.textContent] : ends(heading).map((_, index) => figures(cell).map(Number)[index]));
    const shown = all("tr[data-position]:not([hidden])").map((row) => columns.flatMap((heading, index) => fields(heading, row.cells[index])));
    save(download.dataset.file, csv([columns.flatMap((heading) => ends(heading).map((end) => name(heading) + end)), ...shown]));
  };
}
