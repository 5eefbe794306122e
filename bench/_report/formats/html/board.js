const filter = document.getElementById("filter");
filter.closest("p").hidden = false;
filter.addEventListener("input", () => {
  const words = filter.value.toLowerCase().split(/\s+/);
  for (const row of document.querySelectorAll(".board tbody tr")) {
    const text = `${row.cells[0].textContent} ${row.cells[1].textContent}`.toLowerCase();
    row.hidden = !words.every((word) => text.includes(word));
  }
});

for (const heading of document.querySelectorAll(".board th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  button.addEventListener("click", () => {
    const sign = heading.ariaSort === "ascending" ? -1 : 1;
    for (const other of heading.parentNode.cells) other.ariaSort = null;
    heading.ariaSort = sign > 0 ? "ascending" : "descending";
    const body = heading.closest("table").tBodies[0];
    const rows = [...body.rows].sort((first, second) => {
      const [a, b] = [first, second].map((row) => row.cells[heading.cellIndex]);
      if (!heading.classList.contains("figure")) {
        return sign * a.textContent.localeCompare(b.textContent, "en", { numeric: true });
      }
      // A row without the figure goes last, in either direction.
      const lacking = !a.dataset.value - !b.dataset.value;
      return lacking || sign * (a.dataset.value - b.dataset.value) || 0;
    });
    body.replaceChildren(...rows);
  });
}
