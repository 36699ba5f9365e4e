for (const heading of document.querySelectorAll(".sortable th")) {
  heading.tabIndex = 0;
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    const text = (row) => row.cells[heading.cellIndex].textContent.trim();
    const value = (row) => parseFloat(text(row).replace("−", "-").replaceAll(",", ""));
    const order = heading.classList.contains("text")
      ? (a, b) => sign * text(a).localeCompare(text(b))
      : (a, b) => isNaN(value(a)) - isNaN(value(b)) || sign * (value(a) - value(b));
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    body.append(...[...body.rows].sort(order));
  };
}
const search = document.getElementById("search");
const position = document.getElementById("position");
if (search) {
  const bare = (text) => text.normalize("NFD").replace(/\p{Diacritic}/gu, "").toLowerCase();
  search.oninput = position.oninput = () => {
    for (const row of document.querySelectorAll("tr[data-position]")) {
      const named = bare(row.dataset.names).includes(bare(search.value));
      row.hidden = !named || (position.value !== "" && row.dataset.position !== position.value);
    }
  };
}
