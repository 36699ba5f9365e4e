for (const heading of document.querySelectorAll(".sortable th")) {
  heading.tabIndex = 0;
  heading.onkeydown = (event) => event.key === "Enter" && heading.click();
  heading.onclick = () => {
    const body = heading.closest("table").tBodies[0];
    const sign = heading.ariaSort === "descending" ? 1 : -1;
    const text = (row) => row.cells[heading.cellIndex].textContent.trim();
    const value = (row) => parseFloat(row.cells[heading.cellIndex].dataset.value ?? text(row).replace("−", "-").replaceAll(",", ""));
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
  search.oninput = position.oninput = () => {
    for (const row of document.querySelectorAll("tr[data-position]")) {
      const named = search.value.toLowerCase().split(" ").every((word) => row.dataset.names.includes(word));
      row.hidden = !named || (position.value !== "" && row.dataset.position !== position.value);
    }
  };
}
