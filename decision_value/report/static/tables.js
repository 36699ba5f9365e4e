// Sorting any table, and filtering and downloading the list of players.
for (const heading of all(".sortable th")) {
  heading.tabIndex = 0;
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const body = heading.closest("table").tBodies[0];
    const lowFirst = heading.matches(".text, .rank");
    const sign = (heading.ariaSort ?? (lowFirst ? "descending" : "ascending")) === "descending" ? 1 : -1;
    const cell = (row) => row.cells[heading.cellIndex];
    const value = (row) => parseFloat(cell(row).dataset.value ?? cell(row).textContent.replace("−", "-").replaceAll(",", ""));
    const order = heading.classList.contains("text")
      ? (a, b) => sign * cell(a).textContent.localeCompare(cell(b).textContent)
      : (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b));
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort(order));
  };
}

const [search, position, minutes, download] = ["search", "position", "minutes", "download"].map((id) => document.getElementById(id));
if (search) {
  const filter = () => {
    for (const row of all("tr[data-position]")) {
      const named = search.value.toLowerCase().split(" ").every((word) => row.dataset.names.includes(word));
      const placed = position.value === "" || row.dataset.position === position.value;
      row.hidden = !(named && placed && Number(row.dataset.minutes) >= Number(minutes.value));
    }
  };
  search.oninput = position.oninput = minutes.oninput = filter;
  addEventListener("pageshow", () => setTimeout(filter)); // after Back, the browser fills the boxes in again

  // A spreadsheet would run text that starts like a formula.
  const quoted = (text) => `"${text.replace(/^[=+\-@\t\r]/, "'$&").replaceAll('"', '""')}"`;
  const figures = (cell) => cell.textContent.replaceAll("−", "-").replaceAll(",", "").match(/-?\d+(\.\d+)?/g) ?? [];
  download.onclick = () => {
    const columns = all("th", document.querySelector(".players"));
    const ends = (heading) => (heading.matches(".ranged") ? ["", ", low", ", high"] : [""]);
    const name = (heading) => heading.textContent + (heading.title && ` (${heading.title})`);
    const fields = (heading, cell) => (heading.matches(".text") ? [quoted(cell.textContent)] : ends(heading).map((_, index) => figures(cell)[index] ?? ""));
    const lines = [
      columns.flatMap((heading) => ends(heading).map((end) => quoted(name(heading) + end))),
      ...all("tr[data-position]:not([hidden])").map((row) => columns.flatMap((heading, index) => fields(heading, row.cells[index]))),
    ];
    const href = URL.createObjectURL(new Blob(["\ufeff", lines.join("\r\n"), "\r\n"], { type: "text/csv" }));
    Object.assign(document.createElement("a"), { href, download: download.dataset.file }).click();
  };
}
