// The page is static, so only the reader's clock can tell that the next bulletin is late.
function checkDue() {
  const banner = document.getElementById("overdue");
  const minutes = (Date.now() - Date.parse(banner.querySelector("time").dateTime)) / 60000;
  const [size, unit] = minutes >= 2880 ? [1440, "day"] : minutes >= 120 ? [60, "hour"] : [1, "minute"];
  const count = Math.floor(minutes / size);
  const lateness = document.getElementById("lateness");
  const text = count.toLocaleString("en", { style: "unit", unit, unitDisplay: "long" });
  if (lateness.textContent !== text) lateness.textContent = text;
  banner.hidden = minutes < 1;
  document.getElementById("due").hidden = !banner.hidden;
}
checkDue();
setInterval(checkDue, 60000);
