// One figure at a time, so that the page can be read meanwhile; all that are left at once, to print.
const { figures, config } = JSON.parse(document.getElementById("figures").textContent);
const waiting = [...document.querySelectorAll(".plot")].map((place, at) => [place, figures[at]]);

function drawNext() {
  const [place, figure] = waiting.shift();
  Plotly.newPlot(place, figure.data, { ...figure.layout, width: place.clientWidth }, config);
}

function drawSoon() {
  if (waiting.length) {
    drawNext();
    setTimeout(drawSoon);
  } else {
    document.body.classList.add("drawn");
  }
}

addEventListener("beforeprint", () => {
  while (waiting.length) drawNext();
});
setTimeout(drawSoon);
