// Read a history chart's values by mouse, touch or arrow keys. The page is whole without this script.
for (const svg of document.querySelectorAll("svg[data-points]")) {
  const points = JSON.parse(svg.dataset.points); // [x, y, text, line or -1], from left to right.
  const frame = svg.parentElement;
  const readout = document.createElement("output");
  const marker = document.createElementNS(svg.namespaceURI, "circle");
  const legend = frame.parentElement.querySelectorAll(".legend span");
  let chosen = points.findLastIndex((each) => each[3] <= 0);

  const show = (place) => {
    chosen = Math.max(0, Math.min(points.length - 1, place));
    const [x, y, text, line] = points[chosen];
    marker.setAttribute("cx", x);
    marker.setAttribute("cy", y);
    readout.textContent = legend[line] ? `${text}, ${legend[line].textContent}` : text;
  };
  const point = (event) => {
    const at = new DOMPoint(event.clientX, event.clientY).matrixTransform(svg.getScreenCTM().inverse());
    // Height only chooses between lines, so that a step does not draw the pointer to its neighbours.
    const distances = points.map(([x, y]) => Math.abs(x - at.x) + Math.abs(y - at.y) / 50);
    show(distances.indexOf(Math.min(...distances)));
  };

  marker.setAttribute("class", "marker");
  marker.setAttribute("r", 3);
  svg.append(marker);
  frame.after(readout);
  frame.tabIndex = 0;
  frame.setAttribute("role", "application");
  frame.setAttribute("aria-roledescription", "chart, read with the arrow keys");
  frame.addEventListener("pointermove", point);
  frame.addEventListener("pointerdown", point);
  frame.addEventListener("keydown", (event) => {
    const place = { ArrowLeft: chosen - 1, ArrowRight: chosen + 1, Home: 0, End: points.length }[event.key];
    if (place === undefined || event.altKey) return;
    event.preventDefault();
    show(place);
  });
  show(chosen);
}

// A command that has the focus is selected, so that the keyboard can copy it.
for (const command of document.querySelectorAll("pre.copy")) {
  command.addEventListener("focus", () => getSelection().selectAllChildren(command));
}
