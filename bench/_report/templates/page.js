// Shows what the reader has chosen, and draws each chart when it first shows.
// Users' text goes only into text glyphs and tooltips, since Bokeh's labels would read it as TeX.
"use strict";

const INK = "#1a1a1a", TEXT = {text_font: "sans-serif", text_font_size: "14px", text_color: INK};
const LETTER_PX = 7.2, BAR_PX = 19, NAME_PX = 27;
const all = (selector, within = document) => [...within.querySelectorAll(selector)];
const column = (field) => ({field});

function sourceOf(records) {
  const names = Object.keys(records[0]);
  const data = Object.fromEntries(names.map((name) => [name, records.map((each) => each[name])]));
  return new Bokeh.ColumnDataSource({data});
}

function figureWith(settings) {
  const plain = {tools: "", toolbar_location: null, outline_line_color: null, output_backend: "svg"};
  const figure = Bokeh.Plotting.figure({...plain, ...settings});
  for (const axis of [...figure.xaxes, ...figure.yaxes]) {
    axis.setv({axis_label_text_font_style: "normal", major_label_text_font_size: "13px"});
    axis.minor_tick_line_color = null;
  }
  figure.xgrid.visible = false;
  return figure;
}

function pointAt(figure, renderers) {
  figure.add_tools(new Bokeh.HoverTool({renderers, tooltips: "@tip"}));
}

// Each row's name stands above its bars, which leaves them a phone's whole width.
function drawBars({bars, rows, axis, layout, limits}, width) {
  const isStacked = layout === "stacked", isRatio = layout === "ratios";
  const rowPx = NAME_PX + BAR_PX * (isStacked ? 1.3 : 1 + Math.max(...bars.map((bar) => bar.series)));
  const ends = rows.map(() => 0);
  const marks = bars.map((bar) => {
    const start = isStacked ? ends[bar.row] : 0;
    const end = (ends[bar.row] = isRatio ? Math.log(bar.value / limits[0]) : start + bar.value);
    const top = bar.row * rowPx + NAME_PX + (isStacked ? 0 : bar.series * BAR_PX);
    const bottom = top + (isStacked ? 1.3 : 1) * BAR_PX - 1;
    return {
      ...bar, start, end, top, bottom, y: (top + bottom) / 2,
      fill: bar.is_projected ? "white" : bar.colour, edge: isStacked ? INK : bar.colour,
      hatch: bar.is_projected ? "/" : " ",
      tip: `${rows[bar.row]}, ${bar.name}: ${bar.value.toLocaleString("en", {maximumSignificantDigits: 3})} (${axis.split(";")[0]})`,
    };
  });
  const high = Math.max(...marks.map((mark) => mark.end));
  const textPx = isStacked ? 2 : 22 + LETTER_PX * Math.max(...bars.map((bar) => bar.text.length));
  const perPx = high / Math.max(60, width - textPx - 10), height = rows.length * rowPx + 4;
  const figure = figureWith({
    width, height: Math.round(height) + 10, min_border: 4,
    x_range: [-perPx, perPx * (width - 9)], y_range: [height, 0],
  });
  figure.axis.visible = figure.grid.visible = false;
  pointAt(figure, [figure.quad({
    source: sourceOf(marks), left: column("start"), right: column("end"), top: column("top"),
    bottom: column("bottom"), fill_color: column("fill"), line_color: column("edge"),
    hatch_pattern: column("hatch"), hatch_color: column("colour"), hatch_scale: 7,
  })]);
  const texts = marks.map((mark) => isStacked
    ? {x: (mark.start + mark.end) / 2, y: mark.y, ink: mark.ink,
       text: mark.end - mark.start > perPx * LETTER_PX * mark.text.length ? mark.text : ""}
    : {x: mark.end + 6 * perPx, y: mark.y, ink: INK, text: mark.text});
  const place = {x: column("x"), y: column("y"), text: column("text"), text_baseline: "middle"};
  figure.text({
    ...TEXT, ...place, source: sourceOf(texts), text_color: column("ink"),
    text_align: isStacked ? "center" : "left",
  });
  const names = rows.map((text, row) => ({x: 0, y: row * rowPx + NAME_PX - 10, text}));
  figure.text({...TEXT, ...place, source: sourceOf(names), text_font_style: "bold"});
  return figure;
}

function drawLines(chart, width) {
  const isLog = !chart.dates.length, [low, high] = chart.x_limits, [bottom, top] = chart.y_limits;
  const labelPx = 12 + LETTER_PX * Math.max(...chart.lines.map((line) => line.label.length));
  const more = labelPx / Math.max(80, width - 80 - labelPx);
  const figure = figureWith({
    width, height: 320, x_axis_label: chart.x_axis, y_axis_label: chart.y_axis,
    x_axis_type: isLog ? "log" : "linear", y_axis_type: "log", y_range: [bottom, 1.4 * top],
    x_range: [low, isLog ? high * (high / low) ** more : high + (high - low) * more],
  });
  const sparse = chart.x_ticks.filter((_, n) => width > 480 || n % 2 === 0);
  for (const [[axis], ticks] of [[figure.xaxes, sparse], [figure.yaxes, chart.y_ticks]]) {
    axis.ticker = new Bokeh.FixedTicker({ticks: ticks.map(([place]) => place)});
    axis.formatter = new Bokeh.PrintfTickFormatter({format: "%g"});
    axis.major_label_overrides = new Map(ticks);
  }
  pointAt(figure, chart.lines.map(({label, colour, xs, ys, texts, is_dashed, shift}) => {
    const source = sourceOf(xs.map((x, n) => ({x, y: ys[n], tip: `${label}, ${texts[n]}`})));
    const points = {source, x: column("x"), y: column("y")};
    figure.line({...points, line_color: colour, line_width: 2.5, line_dash: is_dashed ? "dashed" : "solid"});
    const y = ys.at(-1) * (top / bottom) ** shift;
    figure.text({...TEXT, x: [xs.at(-1)], y: [y], text: [label], x_offset: 9, text_baseline: "middle"});
    return figure.scatter({...points, size: 9, fill_color: colour, line_color: colour});
  }));
  if (chart.mark) {
    const x = [chart.mark[0], chart.mark[0]];
    figure.line({x, y: [bottom, top], line_color: "#8a8a8a", line_width: 2, line_dash: "dotted"});
  }
  return figure;
}

function noteUnder(chart) {
  const note = Object.assign(document.createElement("p"), {className: "key note"});
  const named = new Map(chart.layout === "stacked" ? chart.bars.map((b) => [b.name, b.colour]) : []);
  for (const [name, colour] of named) {
    const entry = note.appendChild(document.createElement("span"));
    entry.appendChild(document.createElement("i")).style.background = colour;
    entry.append(name);
  }
  note.append(chart.axis ?? (chart.mark ? `The dotted upright line: ${chart.mark[1]}.` : ""));
  return note;
}

async function drawShown() {
  for (const place of all(".chart").filter((each) => each.clientWidth)) {
    if (place.dataset.width === String(place.clientWidth)) continue;
    const chart = JSON.parse(place.dataset.chart), width = (place.dataset.width = place.clientWidth);
    place.view?.remove();
    place.replaceChildren();
    place.view = await Bokeh.Plotting.show((chart.bars ? drawBars : drawLines)(chart, width), place);
    place.append(noteUnder(chart));
  }
}

// Keeps the reader's choice if it is still on offer.
function offer(select, options, first) {
  const kept = select.dataset.chosen;
  select.replaceChildren(...options.map(([value, words]) => new Option(words, value)));
  select.value = options.some(([value]) => value === kept) ? kept : first;
}

function showChosen() {
  const [machine, workload, size] = all("select");
  const answers = all("#answer > div").filter((each) => each.dataset.machine === machine.value);
  offer(workload, answers.map(({dataset}) => [dataset.workload, dataset.words]), answers[0]?.dataset.workload);
  const answer = answers.find((each) => each.dataset.workload === workload.value);
  const sizes = answer ? all("[data-size]", answer).map(({dataset}) => dataset) : [];
  offer(size, sizes.map((each) => [each.size, each.size]), sizes.find((each) => "first" in each)?.size);
  for (const select of [machine, workload, size]) select.parentNode.hidden = select.length < 2;
  for (const part of all("[data-machine], [data-workload], [data-size]")) {
    part.hidden = [machine, workload, size].some(({id, value}) => (part.dataset[id] ?? value) !== value);
  }
}

async function loadLibrary() {
  const packed = Uint8Array.from(atob(document.getElementById("library").textContent), (c) => c.charCodeAt(0));
  const unpacked = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  const textContent = await new Response(unpacked).text();
  document.head.append(Object.assign(document.createElement("script"), {textContent}));
  Bokeh.set_log_level("warn");
}

let drawing = loadLibrary();
const draw = () => (drawing = drawing.then(drawShown));
document.forms[0].hidden = false;
document.forms[0].addEventListener("change", ({target}) => {
  target.dataset.chosen = target.value;
  showChosen();
  draw();
});
window.addEventListener("resize", draw);
showChosen();
draw();
