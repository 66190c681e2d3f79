// The filters and the choice of a measure. It reads users' text only from the page, and writes it only as text.
for (const matrix of document.querySelectorAll(".matrix")) {
  const controls = matrix.querySelector(".controls");
  const filters = [...controls.querySelectorAll("select.filter")];
  const measure = controls.querySelector("select.measure");
  controls.hidden = false;
  controls.onchange = () => {
    for (const row of matrix.querySelectorAll("tbody tr")) {
      const differs = (filter) =>
        filter.selectedIndex > 0 && row.cells[filter.dataset.at].textContent !== filter.value;
      row.hidden = filters.some(differs);
    }
    if (!measure) return;
    const at = Math.max(measure.value, 0);
    matrix.classList.toggle("shaded", measure.value >= 0);
    matrix.querySelector(".shown").textContent = measure.querySelector(`[value="${at}"]`).text;
    for (const spot of matrix.querySelectorAll("a[data-v]")) {
      spot.textContent = spot.dataset.v.split("|")[at];
      spot.dataset.shade = spot.dataset.s[at];
    }
  };
}
