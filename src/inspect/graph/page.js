// Lights up what a chosen row comes from, and what depends on it.

const edges = [...document.querySelectorAll(".edge")];
const leaving = Map.groupBy(edges, (edge) => edge.getAttribute("data-from"));
const arriving = Map.groupBy(edges, (edge) => edge.getAttribute("data-to"));

/**
 * @param {string} start
 * @param {boolean} upstream
 */
function light(start, upstream) {
  const reached = new Set([start]);
  for (const id of reached) {
    const row = document.getElementById(id);
    row?.classList.add("lit");
    // A view's column also depends on the view's rows, which no line shows.
    const rows = upstream && row?.getAttribute("data-rows");
    if (rows) reached.add(rows);
    for (const edge of (upstream ? arriving : leaving).get(id) ?? []) {
      edge.classList.add("lit");
      reached.add(edge.getAttribute(upstream ? "data-from" : "data-to") ?? id);
    }
  }
}

/** @param {EventTarget | null} target */
function choose(target) {
  const row = target instanceof Element ? target.closest(".row:not(.chosen)") : null;
  for (const lit of document.querySelectorAll(".lit")) lit.classList.remove("lit", "chosen");
  document.body.classList.toggle("following", row !== null);
  if (row === null) return;
  row.classList.add("chosen");
  light(row.id, true);
  light(row.id, false);
}

addEventListener("click", (event) => choose(event.target));
addEventListener("keydown", (event) => {
  if (event.key === "Enter") choose(event.target);
  if (event.key === "Escape") choose(null);
});
