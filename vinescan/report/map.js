"use strict";
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const { ends, numbers } = data;
const canvas = byId("map");
const LEAF_MARKS = { black_rot: "R", esca: "E", leaf_blight: "B", healthy: "H" };
const MAX_PX_PER_M = 60;
const TAP_PX = 14;
const pointers = new Map();
let view, selected = -1, isDrawDue = false, draggedPx = 0;

// Users' text only ever becomes text nodes.
function element(tag, ...children) {
  const made = document.createElement(tag);
  made.append(...children);
  return made;
}

function inUnits(unit) {
  return (document.body.dataset.units === "us" && data.usUnits[unit]) || [unit, 1];
}

function measure(unit, decimals, ...values) {
  const [name, factor] = inUnits(unit);
  if (values[0] === null) return "not measured";
  return values.map((v) => (v * factor).toFixed(decimals)).join(" to ") + (name.length > 1 || name === "m" ? " " : "") + name;
}

function wholeView(width, height) {
  const low = [Infinity, Infinity], high = [-Infinity, -Infinity];
  const surveyed = new Set(data.rows.map(([block]) => block));
  for (const points of [ends, ...data.outlines.filter((o) => surveyed.has(o.block)).map((o) => o.points)]) {
    points.forEach((value, at) => {
      low[at % 2] = Math.min(low[at % 2], value);
      high[at % 2] = Math.max(high[at % 2], value);
    });
  }
  const pxPerM = 0.88 * Math.min(width / (high[0] - low[0] + 4), height / (high[1] - low[1] + 4));
  return { x: (low[0] + high[0]) / 2, y: (low[1] + high[1]) / 2, pxPerM };
}

function scaleBar(pxPerM) {
  const [name, factor] = inUnits("m");
  const most = (130 / pxPerM) * factor, decade = 10 ** Math.floor(Math.log10(most));
  const length = decade * [5, 2, 1].find((step) => step * decade <= most);
  return { text: `${length} ${name}`, px: (length / factor) * pxPerM };
}

function paint(target, width, height, ratio, { x, y, pxPerM }, layer, highlighted) {
  [target.width, target.height] = [width * ratio, height * ratio];
  const pen = target.getContext("2d");
  const across = (m) => (m - x) * pxPerM + width / 2, down = (m) => (m - y) * pxPerM + height / 2;
  const trace = (points, from = 0, to = points.length) => {
    for (let at = from; at < to; at += 2) pen[at > from ? "lineTo" : "moveTo"](across(points[at]), down(points[at + 1]));
  };
  const stroke = (colour, widthPx, path) => {
    pen.beginPath();
    path();
    Object.assign(pen, { strokeStyle: colour, lineWidth: widthPx });
    pen.stroke();
  };
  const label = (text, left, top) => {
    Object.assign(pen, { strokeStyle: "#fff", fillStyle: "#1d2320", lineWidth: 3 });
    pen.strokeText(text, left, top);
    pen.fillText(text, left, top);
  };
  pen.scale(ratio, ratio);
  Object.assign(pen, { textAlign: "center", textBaseline: "middle", lineJoin: "round", font: "12px sans-serif" });
  stroke("#1d2320", 1, () => data.outlines.forEach(({ points }) => trace(points)));
  stroke("#8d948f", 1.5, () => data.rowLines.forEach((points) => trace(points)));

  // Neighbours of one colour and width make one line, so that a whole night draws at once.
  const widthPx = (at) => Math.max(0.6 * numbers.sides[at], 0.42 * numbers.sides[at] * numbers.row_spacing_m[at] * pxPerM);
  const reachM = Math.hypot(width, height) / 2 / pxPerM + 100;
  const joins = (at) => data.row[at + 1] === data.row[at] && layer.classes[at + 1] === layer.classes[at]
    && numbers.sides[at + 1] === numbers.sides[at] && ends[4 * at + 4] === ends[4 * at + 2] && ends[4 * at + 5] === ends[4 * at + 3];
  for (let first = 0, last = 0; first < data.row.length; first = ++last) {
    while (last - first < 6 && joins(last)) last++;
    if (Math.abs(ends[4 * first] - x) > reachM + 600 || Math.abs(ends[4 * first + 1] - y) > reachM + 600) continue;
    stroke(data.colours[layer.classes[first]], widthPx(first), () => {
      pen.moveTo(across(ends[4 * first]), down(ends[4 * first + 1]));
      for (let at = first; at <= last; at++) pen.lineTo(across(ends[4 * at + 2]), down(ends[4 * at + 3]));
    });
  }
  if (highlighted >= 0) {
    const path = () => trace(ends, 4 * highlighted, 4 * highlighted + 4);
    pen.lineCap = "square";
    stroke("#d55e00", widthPx(highlighted) + 6, path);
    stroke(data.colours[layer.classes[highlighted]], widthPx(highlighted), path);
  }

  const named = new Set();
  data.row.forEach((row, at) => {
    if (row === data.row[at - 1]) return;
    const [x1, y1, x2, y2] = ends.slice(4 * at, 4 * at + 4), [block, name] = data.rows[row];
    const backPx = 12 / Math.hypot(x2 - x1, y2 - y1), isNear = numbers.row_spacing_m[at] * pxPerM > 18;
    if (isNear) label(name, across(x1) + (x1 - x2) * backPx, down(y1) + (y1 - y2) * backPx);
    else if (!named.has(block)) label(`Block ${block}`, across(x1), down(y1) - 10);
    named.add(block);
  });
  for (const { place, disease } of byId("leaves").checked ? data.leaves : []) {
    const isSick = disease in LEAF_MARKS && disease !== "healthy";
    stroke("#1d2320", 3, () => pen.arc(across(place[0]), down(place[1]), 8, 0, 7));
    pen.fillStyle = isSick ? "#f5b078" : "#fff";
    pen.fill();
    pen.fillStyle = "#1d2320";
    pen.fillText(LEAF_MARKS[disease] || "?", across(place[0]), down(place[1]) + 1);
  }
  return pen;
}

function legendOf(layer) {
  const items = layer.legends[document.body.dataset.units].map(([colour, text]) => {
    const swatch = element("i");
    swatch.style.background = colour;
    return element("li", swatch, text);
  });
  if (data.leaves.length && byId("leaves").checked) items.push(element("li", "Leaves: R black rot, E esca, B leaf blight, H healthy, ? unknown"));
  return items;
}

function draw() {
  isDrawDue = false;
  const layer = data.layers[byId("layer").selectedIndex], { clientWidth, clientHeight } = canvas;
  if (!clientWidth) return;
  view = view || wholeView(clientWidth, clientHeight);
  paint(canvas, clientWidth, clientHeight, Math.min(devicePixelRatio, 2), view, layer, selected);
  const bar = scaleBar(view.pxPerM);
  byId("scale").textContent = bar.text;
  byId("scale").style.width = `${bar.px}px`;
  byId("legend").replaceChildren(...legendOf(layer));
}

function redraw() {
  if (!isDrawDue) requestAnimationFrame(draw);
  isDrawDue = true;
}

// Paper gets every layer, each with the whole survey.
function drawForPrint() {
  const [width, height] = [720, 380], whole = wholeView(width, height), bar = scaleBar(whole.pxPerM);
  byId("printed").replaceChildren(...data.layers.map((layer) => {
    const sheet = element("canvas"), legend = element("ul", ...legendOf(layer));
    const pen = paint(sheet, width, height, 2.5, whole, layer, -1);
    Object.assign(pen, { fillStyle: "#1d2320", textAlign: "left" });
    pen.fillRect(12, 26, bar.px, 3);
    pen.fillText(`${bar.text}; north is up`, 12, 16);
    legend.className = "legend";
    return element("section", element("h2", layer.title), sheet, legend);
  }));
}

function showDetails(heading, facts, ...more) {
  const close = element("button", "Close");
  const rows = facts.map((fact) => element("tr", ...fact.map((cell) => element("td", `${cell}`))));
  close.onclick = () => select(-1);
  byId("details").replaceChildren(element("div", element("h3", heading), element("table", ...rows), close), ...more);
  byId("details").hidden = false;
  byId("details").scrollIntoView({ block: "nearest" });
}

function pictureOf(at) {
  const middleM = numbers.start_m[at] + numbers.length_m[at] / 2, offM = (picture) => Math.abs(picture[1] - middleM);
  const [nearest] = data.pictures.filter(([row]) => row === data.row[at]).sort((a, b) => offM(a) - offM(b));
  if (!nearest) return [];
  const image = Object.assign(element("img"), { src: `data:image/jpeg;base64,${nearest[2]}`, alt: "A frame with the clusters found" });
  const isInside = offM(nearest) <= numbers.length_m[at] / 2 + 0.1;
  const caption = element("figcaption", isInside ? "A frame of this stretch" : `The nearest frame kept, ${measure("m", 0, offM(nearest))} along the row`);
  caption.className = "quiet";
  return [element("figure", image, caption)];
}

function select(at) {
  selected = at;
  byId("details").hidden = true;
  redraw();
  if (at < 0) return;
  const own = Object.fromEntries(Object.entries(numbers).map(([name, values]) => [name, values[at]]));
  const [block, row] = data.rows[data.row[at]], [lengthName, lengthFactor] = inUnits("m");
  showDetails(`Block ${block}, row ${row}`, [
    ["Along the row", measure("m", 0, own.start_m, own.start_m + own.length_m)],
    ["Yield", own.yield_t_ha === null ? "no calibration" : measure("t/ha", 1, own.yield_t_ha)],
    ...(own.yield_t_ha === null ? [] : [["90% range", measure("t/ha", 1, own.yield_low_t_ha, own.yield_high_t_ha)]]),
    ["Visible fruit", measure("m²/m", 3, own.fruit_area_m2_per_m)],
    [`Clusters per ${lengthName}`, (own.clusters_per_m / lengthFactor).toFixed(1)],
    ["Closure", measure("%", 0, own.closure_pct)],
    ["Canopy", measure("%", 0, own.canopy_pct)],
    ["Gaps", measure("", 0, own.gaps)],
    ["Sides seen", own.sides],
    ["Frames", own.frames],
  ], ...pictureOf(at));
}

function fromMiddle({ clientX, clientY }) {
  const box = canvas.getBoundingClientRect();
  return [clientX - box.left - box.width / 2, clientY - box.top - box.height / 2];
}

function tap(event) {
  const [x, y] = fromMiddle(event).map((px, axis) => px / view.pxPerM + (axis ? view.y : view.x));
  const reachM = TAP_PX / view.pxPerM, offM = ({ place }) => Math.hypot(place[0] - x, place[1] - y);
  const [leaf] = data.leaves.filter((each) => byId("leaves").checked && offM(each) < reachM).sort((a, b) => offM(a) - offM(b));
  if (leaf) {
    select(-1);
    const severity = leaf.grade && `${leaf.grade}, ${leaf.severity_pct}% of the leaf`;
    const facts = [["Photo", leaf.image], ["Taken", leaf.taken.replace("T", " ")], ["Severity", severity]];
    return showDetails(`Leaf: ${leaf.disease.replace("_", " ")}`, facts.filter(([, text]) => text), element("p", leaf.advice));
  }
  let nearest = -1, leastM = Infinity;
  for (let at = 0; at < data.row.length; at++) {
    const [x1, y1, x2, y2] = ends.slice(4 * at, 4 * at + 4), [dx, dy] = [x2 - x1, y2 - y1];
    const along = Math.max(0, Math.min(1, ((x - x1) * dx + (y - y1) * dy) / (dx * dx + dy * dy)));
    const distanceM = Math.hypot(x1 + along * dx - x, y1 + along * dy - y);
    if (distanceM < Math.min(leastM, Math.max(reachM, numbers.row_spacing_m[at] / 2))) [nearest, leastM] = [at, distanceM];
  }
  select(nearest);
}

function zoom(factor, [acrossPx, downPx] = [0, 0]) {
  const pxPerM = Math.max(0.005, Math.min(MAX_PX_PER_M, view.pxPerM * factor)), gain = 1 / view.pxPerM - 1 / pxPerM;
  view = { x: view.x + acrossPx * gain, y: view.y + downPx * gain, pxPerM };
  redraw();
}

canvas.onpointerdown = (event) => {
  draggedPx = pointers.size ? Infinity : 0;
  pointers.set(event.pointerId, fromMiddle(event));
  canvas.setPointerCapture(event.pointerId);
};
canvas.onpointermove = (event) => {
  const before = pointers.get(event.pointerId), now = fromMiddle(event);
  if (!before) return;
  const other = [...pointers.values()].find((place) => place !== before);
  const apart = (from, to) => Math.hypot(to[0] - from[0], to[1] - from[1]) || 1;
  draggedPx += Math.hypot(now[0] - before[0], now[1] - before[1]);
  pointers.set(event.pointerId, now);
  view.x -= (now[0] - before[0]) / view.pxPerM / pointers.size;
  view.y -= (now[1] - before[1]) / view.pxPerM / pointers.size;
  zoom(other ? apart(now, other) / apart(before, other) : 1, other && now.map((px, axis) => (px + other[axis]) / 2));
};
canvas.onpointerup = (event) => pointers.delete(event.pointerId) && draggedPx < 8 && tap(event);
canvas.onpointercancel = (event) => pointers.delete(event.pointerId);
canvas.onwheel = (event) => {
  event.preventDefault();
  zoom(Math.exp(-event.deltaY * (event.deltaMode ? 0.05 : 0.002)), fromMiddle(event));
};
byId("zoom-in").onclick = () => zoom(1.6);
byId("zoom-out").onclick = () => zoom(1 / 1.6);
byId("fit").onclick = () => { view = undefined; draw(); };
byId("layer").onchange = byId("leaves").onchange = onresize = redraw;
byId("units").addEventListener("change", () => select(selected));
onbeforeprint = drawForPrint;
draw();
