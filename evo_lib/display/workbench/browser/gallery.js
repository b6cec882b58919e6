// The gallery of the population, and the map of the sliders.

function portrait(gallery, number) {
  const picture = image("", gallery.pictures[number], `trial ${number}`);
  return html("span", "evo-portrait", picture, html("small", "", String(number)));
}

function tile(gallery, member, send) {
  const parents = member.parents.map((number) => portrait(gallery, number));
  const words = html("span", "evo-words", html("b", "", member.error), member.shape);
  const heading = html("span", "evo-heading", words, ...parents);
  const map = portrait(gallery, member.number);
  if (member.mark) map.append(html("em", "", member.mark));
  const choose = async (event) => {
    const card = event.target.closest(".evo-stage").querySelector(".evo-card");
    await send("member", member.number);
    card.scrollIntoView({ block: "nearest", behavior: "smooth" });
  };
  const element = button("evo-member", choose, heading, map);
  element.dataset.mark = member.mark;
  return Object.assign(element, { title: member.tip, ariaPressed: member.chosen });
}

function drawGallery(parent, gallery, send) {
  const tiles = (members) => members.map((member) => tile(gallery, member, send));
  const key = gallery.key.map(([label, colour]) => {
    const dot = html("i", "");
    dot.style.background = colour;
    return html("span", "", dot, label);
  });
  parent.style.setProperty("--rows", gallery.rows ? `url("${gallery.rows}")` : "none");
  redraw(
    parent,
    html("div", "evo-legend", ...key, html("span", "", gallery.caption)),
    html("div", "evo-members", ...tiles(gallery.members)),
    gallery.leavers.length > 0 && html("h4", "", "Leaving, or not joining"),
    html("div", "evo-leavers", ...tiles(gallery.leavers)),
  );
}

function drawSliderMap(parent, map, send) {
  const cells = map.cells.map((cell) => {
    const element = button("", () => send("cell", [cell.size, cell.rate]), cell.error);
    element.title = `population size ${cell.size}, mutation rate ${cell.rate}`;
    element.style.setProperty("--merit", `${100 * cell.merit}%`);
    element.classList.toggle("evo-strong", cell.merit > 0.75);
    return element;
  });
  const marker = html("i", "evo-marker");
  marker.style.left = `${(100 * (map.at[0] + 0.5)) / map.rates.length}%`;
  marker.style.top = `${(100 * (map.at[1] + 0.5)) / map.sizes.length}%`;
  const labels = (values) => values.map((value) => html("span", "", String(value)));
  parent.style.setProperty("--columns", map.rates.length);
  redraw(
    parent,
    html("h4", "", map.title),
    html("span", "evo-up", "population size"),
    html("div", "evo-sizes", ...labels(map.sizes)),
    html("div", "evo-cells", ...cells, marker),
    html("div", "evo-rates", ...labels(map.rates)),
    html("span", "evo-across", "mutation rate"),
    html("div", "evo-legend", "Blue is better. The dot marks the sliders. Click a cell to move them."),
  );
}
