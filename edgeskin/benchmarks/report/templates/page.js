// The page is complete without this. It adds sorting and another prevalence.

function sortKey(cell) {
  const number = cell.querySelector("[data-value]");
  if (number) return Number(number.dataset.value);
  const text = cell.textContent.trim();
  return text === "–" ? null : text;
}

function sortBy(heading) {
  const body = heading.closest("table").tBodies[0];
  const direction = heading.ariaSort === "ascending" ? -1 : 1;
  for (const other of heading.parentElement.cells) other.ariaSort = null;
  heading.ariaSort = direction > 0 ? "ascending" : "descending";
  const rows = [...body.rows].sort((first, second) => {
    const [a, b] = [first, second].map((row) => sortKey(row.cells[heading.cellIndex]));
    if (a === null || b === null) return (a === null) - (b === null); // Empty cells go last.
    return direction * (typeof a === "number" ? a - b : a.localeCompare(b, "en", { numeric: true }));
  });
  body.append(...rows);
}

for (const heading of document.querySelectorAll(".sortable thead th")) {
  const button = document.createElement("button");
  button.append(...heading.childNodes);
  heading.append(button);
  heading.addEventListener("click", () => sortBy(heading));
}

for (const input of document.querySelectorAll(".prevalence")) {
  input.readOnly = false;
  input.addEventListener("input", () => {
    const prevalence = input.validity.valid ? input.valueAsNumber / 100 : NaN;
    for (const number of input.closest("table").querySelectorAll("[data-ends]")) {
      const [ifNone, ifAll] = number.dataset.ends.split(" ").map(Number);
      const value = ifNone + prevalence * (ifAll - ifNone);
      number.textContent = Number.isNaN(value) ? "–" : value.toFixed(number.dataset.digits);
    }
  });
}

// For browsers whose style sheets cannot open a closed section.
addEventListener("beforeprint", () => {
  for (const section of document.querySelectorAll("details")) section.open = true;
});
