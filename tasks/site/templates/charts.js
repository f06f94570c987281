// Pointing or tapping reads a chart's value. With no script, each chart's table has the numbers.
function readDay(chart, event) {
  const readings = JSON.parse(chart.dataset.readings);
  const box = chart.getBoundingClientRect();
  const day = Math.floor((readings.length * (event.clientX - box.x)) / box.width);
  if (!readings[day]) return;
  const cursor = chart.querySelector(".cursor");
  cursor.setAttribute("x", `${(100 * day) / readings.length}%`);
  cursor.setAttribute("width", `${100 / readings.length}%`);
  return readings[day];
}
function readMap(map, event) {
  const point = new DOMPoint(event.clientX, event.clientY).matrixTransform(map.getScreenCTM().inverse());
  const bands = document.querySelectorAll(`${map.querySelector("use").getAttribute("href")} [data-band]`);
  const band = [...bands].find((each) => each.isPointInFill(point));
  if (!band) return;
  const cursor = map.querySelector(".cursor");
  cursor.setAttribute("cx", point.x);
  cursor.setAttribute("cy", point.y);
  cursor.setAttribute("r", 7);
  return `Here: ${band.dataset.band}`;
}
for (const chart of document.querySelectorAll("[data-readings], .map")) {
  const output = (chart.closest(".plot") ?? chart).nextElementSibling.querySelector("output");
  const read = chart.dataset.readings ? readDay : readMap;
  output.textContent = chart.dataset.readings ? "Point at a day, or tap it" : "Point, or tap";
  for (const type of ["pointerdown", "pointermove"]) {
    chart.addEventListener(type, (event) => (output.textContent = read(chart, event) ?? output.textContent));
  }
}
addEventListener("keydown", (event) => {
  if (event.key === "Escape") document.querySelectorAll(".tools :checked").forEach((box) => box.click());
});
