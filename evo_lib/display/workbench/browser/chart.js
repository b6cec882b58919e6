// Curves are drawn here, so that a frame costs the kernel no drawing. charts.py describes them.

const MARGIN = { left: 44, right: 12, top: 8, bottom: 34 };

/** At most `count` + 1 round numbers from low to high. */
function evenTicks(low, high, count, smallestStep = 0) {
  const rough = Math.max((high - low) / count, smallestStep);
  const power = 10 ** Math.floor(Math.log10(rough));
  const step = [1, 2, 5, 10].find((factor) => factor * power >= rough) * power;
  const first = Math.ceil(low / step);
  const length = Math.floor(high / step) - first + 1;
  return Array.from({ length }, (_, at) => (first + at) * step);
}

function logTicks(low, high, count) {
  const decades = Math.log10(high / low);
  const factors = 3 * decades <= count + 1 ? [1, 2, 5] : [1];
  const powers = evenTicks(Math.floor(Math.log10(low)), Math.log10(high), count + 1, 1);
  const ticks = powers.flatMap((power) => factors.map((factor) => factor * 10 ** power));
  return ticks.filter((tick) => low <= tick && tick <= high);
}

function tickText(value) {
  const long = value !== 0 && (Math.abs(value) < 1e-3 || Math.abs(value) >= 1e5);
  const rounded = Number(value.toPrecision(6));
  return long ? rounded.toExponential() : String(rounded);
}

/** The SVG path through a series' points. A dot is a line without length, with round ends. */
function pathOf({ kind, points }, toX, toY) {
  const through = (side) => points.map((point) => `${toX(point[0])},${toY(point[side])}`);
  if (kind === "dots") return `M${through(1).join("h0M")}h0`;
  if (kind === "band") return `M${through(1).join("L")}L${through(2).reverse().join("L")}Z`;
  if (kind === "line") return `M${through(1).join("L")}h0`;
  return `M${through(1)[0]}${points.map(([x, y]) => `H${toX(x)}V${toY(y)}`).join("")}`;
}

function drawAxes(chart, width, height) {
  const heights = chart.series.flatMap(({ points }) => points.flatMap(([, ...rest]) => rest));
  let [low, high] = [Math.min(...heights), Math.max(...heights)];
  if (low === high) [low, high] = [low - (Math.abs(low) || 1), high + (Math.abs(high) || 1)];
  // A log scale keeps a few bad trials from flattening the race. A shift makes room for 0 on it.
  const least = Math.min(...heights.filter((value) => value > 0));
  const main = chart.series.at(-1).points;
  const falls = main.at(-1)[1] <= main[0][1]; // as errors do, and scores do not
  const log = falls && low >= 0 && high / least >= 10 && least < 1;
  const warp = (value) => (log ? Math.log(value + (low ? 0 : least)) : value);
  const [right, bottom] = [width - MARGIN.right, height - MARGIN.bottom];
  const toX = (x) => MARGIN.left + ((right - MARGIN.left) * x) / chart.end;
  const share = (y) => (warp(y) - warp(low)) / (warp(high) - warp(low));
  const toY = (y) => bottom - 6 - (bottom - 6 - MARGIN.top) * share(y);

  const parts = [];
  const count = Math.max(5, height / 45);
  const ticks = log ? logTicks(least, high, count) : evenTicks(low, high, count);
  for (const tick of log && !low ? [0, ...ticks] : ticks) {
    parts.push(svg("path", { class: "evo-grid", d: `M${MARGIN.left},${toY(tick)}H${right}` }));
    const place = { x: MARGIN.left - 6, y: toY(tick) + 4, "text-anchor": "end" };
    parts.push(svg("text", place, tickText(tick)));
  }
  for (const tick of evenTicks(0, chart.end, width / 50, 1)) {
    parts.push(svg("text", { x: toX(tick), y: bottom + 15 }, tick));
  }
  parts.push(svg("text", { x: toX(chart.end / 2), y: height - 4 }, chart.across));
  parts.push(svg("path", { class: "evo-axis", d: `M${MARGIN.left},${bottom}H${right}` }));
  if (chart.cursor !== null) {
    parts.push(svg("path", { class: "evo-cursor", d: `M${toX(chart.cursor)},0V${bottom}` }));
  }
  return [parts, toX, toY];
}

function drawChart(parent, chart) {
  const picture = svg("svg", { class: "evo-axes", role: "img", "aria-label": chart.title });
  const legend = html("div", "evo-legend");
  parent.replaceChildren(html("h4", "", chart.title), picture, legend);
  if (!chart.series.length) return;
  const [axes, toX, toY] = drawAxes(chart, picture.clientWidth, picture.clientHeight);
  picture.append(...axes);
  for (const series of chart.series) {
    const look = { class: `evo-${series.kind}`, color: series.colour, "stroke-dasharray": series.dashes };
    picture.append(svg("path", { ...look, d: pathOf(series, toX, toY) }));
    const sample = svg("svg", {});
    sample.append(svg("path", { ...look, d: series.kind === "dots" ? "M9,5h0" : "M1,5H19" }));
    if (series.label) legend.prepend(html("span", "", sample, series.label));
  }
}
