// The panel: it shows the frames that panel.py sends, and sends back what the user does.

const PATIENCE = 10_000; // milliseconds
const LAYOUT = `
  <div class="evo-dead">The kernel has ended. Run this cell again to start the workbench.</div>
  <div class="evo-top"><div data-place="run"></div><div data-place="choices"></div></div>
  <div data-place="sliders"></div>
  <div class="evo-status" data-part="status"></div>
  <div class="evo-error" role="alert" data-part="error"></div>
  <div class="evo-bar"><div data-place="views"></div><div data-place="scrubber"></div></div>
  <div data-place="options"></div>
  <div class="evo-verdict" data-part="verdict"></div>
  <div class="evo-stage">
    <div class="evo-gallery" data-part="gallery"></div>
    <div class="evo-chart" data-part="chart"></div>
    <div class="evo-map" data-part="map"></div>
    <div class="evo-page" data-part="page"></div>
    <div class="evo-side">
      <div class="evo-chart" data-part="overview"></div>
      <div class="evo-chart" data-part="learning"></div>
      <div class="evo-card" data-part="card"></div>
    </div>
  </div>
  <details class="evo-table"><summary>Your table</summary>
    <div data-place="table"></div><div data-place="reading"></div>
    <div class="evo-reading" data-part="reading"></div></details>
  <details><summary>Operators</summary><div data-place="operators"></div></details>
  <details><summary>Narrow the space</summary><div data-place="narrowing"></div></details>
  <details><summary>Python</summary><pre data-part="python"></pre></details>
  <details><summary>Save</summary>
    <div data-place="saving"></div><div class="evo-saved" data-part="saved"></div></details>`;

/** The kernel has escaped whatever text of the user's this HTML holds. */
function drawHtml(parent, markup) {
  parent.innerHTML = markup;
}

const DRAW = {
  gallery: drawGallery,
  map: drawSliderMap,
  chart: drawChart,
  overview: drawChart,
  learning: drawChart,
};

/** Sends one message at a time, so that a slow kernel skips ahead instead of falling behind. */
function mailbox(model, panel, whenEmpty) {
  const waiting = [];
  let timer;
  const post = ({ name, value, nudge, bytes }) => {
    timer = setTimeout(answered, PATIENCE, true); // or a lost answer would block all that follows
    try {
      model.send({ name, value, nudge }, undefined, bytes ? [bytes] : []);
    } catch {
      panel.dataset.dead = true; // the kernel was shut down
    }
  };
  const send = (name, value, { latestOnly, ...more } = {}) =>
    new Promise((resolve) => {
      if (latestOnly && waiting.length > 1 && waiting.at(-1).name === name) waiting.pop();
      waiting.push({ name, value, resolve, ...more });
      panel.ariaBusy = true;
      if (waiting.length === 1) post(waiting[0]);
    });
  const answered = (accepted) => {
    clearTimeout(timer);
    waiting.shift()?.resolve(accepted);
    panel.ariaBusy = waiting.length > 0;
    if (waiting.length) post(waiting[0]);
    else whenEmpty();
  };
  return { send, answered, isEmpty: () => waiting.length === 0 };
}

function render({ model, el }) {
  const panel = html("div", "evo-workbench mathjax_ignore tex2jax_ignore");
  panel.innerHTML = LAYOUT;
  // JupyterLab would take Enter, the arrows and single letters for commands on the cell.
  panel.onkeydown = (event) => {
    const runsCell = event.shiftKey && event.key === "Enter";
    if (!(event.ctrlKey || event.metaKey || runsCell)) event.stopPropagation();
  };
  // The line that says to run the cell is hidden for as long as this panel is there.
  el.append(html("style", "", `.evo-${model.get("identifier")} {display: none}`), panel);

  const mail = mailbox(model, panel, show);
  const showControls = controlsIn(panel, mail.send);
  let drawn = {};

  function show() {
    const frame = model.get("frame"); // the JSON text of each part
    const parse = (name) => JSON.parse(frame[name] ?? "null");
    // While a change is on its way, the kernel's values are older than those on screen.
    if (mail.isEmpty()) showControls(parse("controls") ?? []);
    panel.dataset.stale = parse("stale");
    panel.dataset.state = parse("state");
    if (frame.unfold !== drawn.unfold && parse("unfold")) {
      panel.querySelector(".evo-table").open = true;
    }
    const changed = new Map();
    for (const part of panel.querySelectorAll("[data-part]")) {
      const name = part.dataset.part;
      // Until a new search has its first trial, the last one's picture stays, dimmed.
      if (parse("stale") && part.closest(".evo-stage")) continue;
      if (name in drawn && frame[name] === drawn[name]) continue;
      drawn[name] = frame[name];
      const content = parse(name);
      part.hidden = !content;
      if (content) changed.set(part, content);
      else part.replaceChildren();
    }
    // Only now that the layout is settled can a chart measure its room.
    for (const [part, content] of changed) {
      (DRAW[part.dataset.part] ?? drawHtml)(part, content, mail.send);
    }
    drawn.unfold = frame.unfold;
    panel.dispatchEvent(new CustomEvent("evo-frame", { bubbles: true }));
  }

  // Plots that the kernel draws need the panel's width and the theme's colour of text.
  let described = "";
  function describe() {
    const channels = getComputedStyle(panel).color.match(/\d+/g)?.slice(0, 3) ?? []; // of "rgb(33, 33, 33)"
    const look = { width: panel.clientWidth, ink: channels.map((channel) => channel / 255) };
    if (!look.width || JSON.stringify(look) === described) return;
    described = JSON.stringify(look);
    drawn = { unfold: drawn.unfold };
    show();
    mail.send("look", look, { latestOnly: true });
  }
  const resizing = new ResizeObserver(() => requestAnimationFrame(describe));
  resizing.observe(panel);
  panel.ontransitionend = describe; // the style sheet turns a change of theme into this event

  model.on("comm_live_update", async () => {
    const whole = await model.widget_manager.get_model(model.get("identifier"));
    panel.dataset.dead = !whole.comm_live;
  });
  model.on("change:frame", show);
  model.on("msg:custom", (message) => {
    if (message === "anyone there?") model.send("here");
    else mail.answered(message.accepted);
  });
  model.send("here");
  show();
  return () => {
    resizing.disconnect();
    model.off(); // anywidget 0.9 would let a panel that is gone keep saying "here"
  };
}

export default { render };
