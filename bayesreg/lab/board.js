// Shows the panels that Python draws, and tells it where a chart was clicked, in the data's units.
const REACH = 7; // pixels: a point this near to a click is hit

function place(event, area) {
  const [left, right, bottom, top] = area.dataset.limits.split(" ").map(Number);
  const box = area.getBoundingClientRect();
  const xPerPixel = (right - left) / box.width;
  const yPerPixel = (top - bottom) / box.height;
  const x = left + (event.clientX - box.left) * xPerPixel;
  const y = bottom + (box.bottom - event.clientY) * yPerPixel;
  return [x, y, REACH * xPerPixel, REACH * yPerPixel];
}

function render({ model }) {
  const board = document.body.appendChild(document.createElement("main"));
  board.className = "board";
  const show = () => (board.innerHTML = model.get("html"));
  show();
  model.on("change:html", show);
  board.addEventListener("click", (event) => {
    if (event.target.matches(".clickable")) model.send(place(event, event.target));
  });
  return () => board.remove();
}

export default { render };
