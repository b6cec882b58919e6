// One function for each kind of control in controls.py. Each returns its element, and a function
// that shows a value in it.

const NUDGE = 1500; // milliseconds within which presses of an arrow key count as one move
const SLIDE = 400; // milliseconds for which Play shows each generation
const CHUNK = 2 ** 20; // bytes; Jupyter's server drops a message of over 10 MiB

function labelled(control, ...inputs) {
  for (const input of inputs) input.ariaLabel = control.label;
  return html("div", "evo-control", html("span", "", control.label), ...inputs);
}

/** A text box that sends what is typed, and is not overwritten meanwhile. */
function textBox(send) {
  const box = html("input", "");
  let typing = false;
  box.oninput = () => (typing = true);
  box.onblur = () => (typing = false);
  box.onchange = () => {
    typing = false;
    send(box.value);
  };
  const show = (value) => {
    if (!typing) box.value = value;
  };
  return [box, show];
}

const CONTROLS = {
  button(control, send) {
    return [button("evo-button", () => send(null), control.label), () => {}];
  },

  choice(control, send) {
    const list = html("select", "", ...control.options.map((label) => new Option(label)));
    list.onchange = () => send(list.selectedIndex);
    return [labelled(control, list), (at) => (list.selectedIndex = at)];
  },

  switch(control, send) {
    const buttons = control.options.map((label, at) => button("", () => send(at), label));
    const show = (chosen) => {
      buttons.forEach((one, at) => (one.ariaPressed = [chosen].flat().includes(at)));
    };
    const group = html("div", "evo-switch", ...buttons);
    group.role = "group";
    return [labelled(control, group), show];
  },

  text(control, send) {
    const [box, show] = textBox(send);
    const suggestions = html("datalist", "", ...control.options.map((text) => new Option(text)));
    suggestions.id = `evo-${Math.random()}`;
    box.setAttribute("list", suggestions.id);
    return [labelled(control, box, suggestions), show];
  },

  slider(control, send) {
    const stops = control.options.map(Number);
    const [box, showText] = textBox(send);
    const range = Object.assign(html("input", ""), { type: "range", max: stops.length - 1 });
    let dragging = false;
    let lastPress = -Infinity;
    range.onpointerdown = () => (dragging = true);
    range.onlostpointercapture = () => setTimeout(() => (dragging = false));
    range.oninput = () => showText(stops[range.value]);
    range.onchange = (event) => {
      send(String(stops[range.value]), { nudge: !dragging && event.timeStamp - lastPress < NUDGE });
      lastPress = dragging ? -Infinity : event.timeStamp;
    };
    const show = (value) => {
      if (dragging) return;
      const distances = stops.map((stop) => Math.abs(stop - value));
      range.value = distances.indexOf(Math.min(...distances));
      range.ariaValueText = value;
      showText(value);
    };
    return [labelled(control, range, box), show];
  },

  scrubber(control, send) {
    const range = Object.assign(html("input", ""), { type: "range" });
    const words = html("output", "");
    const player = button("evo-button", play, "Play");
    let dragging = false;
    async function play() {
      player.textContent = player.textContent === "Play" ? "Hold" : "Play";
      let next = range.value === range.max ? 0 : range.valueAsNumber + 1;
      while (player.textContent === "Hold" && player.isConnected && next <= Number(range.max)) {
        await Promise.all([send(next), new Promise((wake) => setTimeout(wake, SLIDE))]);
        next = range.valueAsNumber + 1;
      }
      player.textContent = "Play";
    }
    range.onpointerdown = () => (dragging = true);
    range.onlostpointercapture = () => (dragging = false);
    range.oninput = () => send(range.valueAsNumber, { latestOnly: true });
    const show = ([shown, last]) => {
      range.max = last;
      if (!dragging) range.value = shown;
      words.value = `${shown} of ${last}`;
    };
    const element = labelled(control, range, words);
    element.prepend(player);
    return [element, show];
  },

  upload(control, send) {
    const chooser = Object.assign(html("input", ""), { type: "file", hidden: true });
    chooser.onchange = async () => {
      const [file] = chooser.files;
      for (let start = 0; start <= file.size; start += CHUNK) {
        const bytes = await file.slice(start, start + CHUNK).arrayBuffer();
        const accepted = await send({ name: file.name, size: file.size, start }, { bytes });
        if (!accepted) break;
      }
      chooser.value = ""; // or the same file could not be chosen again
    };
    const opener = button("evo-button", () => chooser.click(), control.label);
    return [html("div", "", opener, chooser), () => {}];
  },
};

/** Returns a function that puts each control into its place in the panel, and shows its value. */
function controlsIn(panel, send) {
  let made = new Map();
  return (controls) => {
    const before = made;
    made = new Map();
    for (const { value, disabled, ...control } of controls) {
      const key = JSON.stringify(control);
      const sendThis = (...given) => send(control.name, ...given);
      const [element, show] = before.get(key) ?? CONTROLS[control.kind](control, sendThis);
      Object.assign(element, { title: control.tip, ariaDisabled: disabled });
      Object.assign(element.dataset, { label: control.label, kind: control.kind });
      show(value);
      made.set(key, [element, show, control.place]);
    }
    for (const place of panel.querySelectorAll("[data-place]")) {
      const here = [...made.values()].filter(([, , name]) => name === place.dataset.place);
      arrange(place, here.map(([element]) => element));
    }
  };
}
