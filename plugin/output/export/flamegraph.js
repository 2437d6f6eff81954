// SPDX-License-Identifier: LGPL-2.1
// Draws the stacks that flamegraph.c writes. Names reach the page through textContent alone.
"use strict";

const ROW = 20; // pixels
const NARROWEST = 0.5; // pixels; narrower frames appear on zooming in
const HINT = "Click a frame to zoom in, and one nearer the root to zoom out.";
// Hue, saturation and lightness, for on-CPU and for off-CPU frames.
const COLORS = {
	user: [[14, 88, 70], [212, 80, 74]],
	kernel: [[41, 92, 64], [172, 48, 62]],
	group: [[25, 14, 78], [215, 16, 78]],
	waker: [[95, 42, 68], [95, 42, 68]],
};
const GROWN = 4; // hues of a comparison
const SHRUNK = 215;

const $ = (id) => document.getElementById(id);
const data = JSON.parse($("data").textContent);
const frames = data.frames.map(([name, kind, file]) => ({ name, kind, file }));
const state = {
	view: null,
	roots: [],
	zoom: null,
	inverted: false,
	wakers: false,
	range: null, // the first step and the one after the last
	matches: () => false,
};
const nodeOf = new WeakMap();

const isWait = (event) => event.kind === "offcpu";
const percent = (part, whole) => `${(whole ? (100 * part) / whole : 0).toFixed(2)}%`;

function element(tag, text, parent) {
	const made = parent.appendChild(document.createElement(tag));
	made.textContent = text;
	return made;
}

function amount(weight, unit) {
	if (unit !== "ns") return `${weight.toLocaleString("en-US")} ${unit}`;
	for (const [size, name] of [[1e9, "s"], [1e6, "ms"], [1e3, "µs"]])
		if (weight >= size) return `${(weight / size).toFixed(2)} ${name}`;
	return `${weight} ns`;
}

// Its size is what its width stands for: the weight, or in a comparison the larger one of each stack.
function makeNode(frame, parent, event) {
	const depth = parent ? parent.depth + 1 : 0;
	const sums = { samples: 0, weight: 0, self: 0, base: 0, size: 0 };

	return { frame, parent, event, depth, children: null, ofWaker: false, ...sums };
}

function childOf(node, frame) {
	node.children ??= new Map();
	if (!node.children.has(frame.name))
		node.children.set(frame.name, makeNode(frame, node, node.event));
	return node.children.get(frame.name);
}

function forEachStep(event, sums, visit) {
	for (let i = 0, step = 0; i < sums.length; i += event.each ? 2 : 3) {
		step += sums[i];
		visit(step, sums[i + 1], event.each ? sums[i + 1] * event.each : sums[i + 2]);
	}
}

// The samples, the weight and the base's weight of one stack, in the chosen time.
function totalsOf(event, sums) {
	const [first, end] = state.range ?? [0, Infinity];
	const totals = [0, 0, 0];

	if (!data.step) return [sums[0], sums[1], sums[3] ?? 0];
	forEachStep(event, sums, (step, samples, weight) => {
		if (step < first || step >= end) return;
		totals[0] += samples;
		totals[1] += weight;
	});
	return totals;
}

function addStack(root, path, [samples, weight, base]) {
	const joint = isWait(root.event) ? path.findIndex((id) => frames[id].kind === "waker") : -1;
	const length = joint < 0 || state.wakers ? path.length : joint;
	let node = root;

	for (let step = 0; ; step++) {
		const at = state.inverted ? length - 1 - step : step;

		node.samples += samples;
		node.weight += weight;
		node.base += base;
		node.size += Math.max(weight, base);
		if (step === length) break;
		node = childOf(node, frames[path[at]]);
		node.ofWaker = joint >= 0 && at >= joint;
	}
	node.self += weight;
}

function buildTree(event) {
	const side = isWait(event) ? "off-CPU" : "on-CPU";
	const name = event.unit === "ns" ? `${event.name} (${side} time)` : event.name;
	const root = makeNode({ name, kind: "group", file: "" }, null, event);
	const path = [];

	for (const [sums, shared, ...rest] of event.stacks) {
		const totals = totalsOf(event, sums);

		path.length = shared;
		path.push(...rest);
		if (totals.some(Boolean)) addStack(root, path, totals);
	}
	return root;
}

// In the order of the alphabet, or by weight when the innermost functions are compared.
function childrenOf(node) {
	const children = node.children ? [...node.children.values()] : [];
	return state.inverted ? children.sort((a, b) => b.size - a.size) : children;
}

// A name keeps its shade wherever it appears.
function colorOf(kind, wait, name = "") {
	const [hue, saturation, lightness] = COLORS[kind][Number(wait)];
	let hash = 0;

	for (const char of name) hash = (hash * 31 + char.codePointAt(0)) % 9973;
	if (kind === "group" || !name) return `hsl(${hue} ${saturation}% ${lightness}%)`;
	return `hsl(${hue - 7 + (hash % 15)} ${saturation}% ${lightness - 4 + (hash % 9)}%)`;
}

// From -1 for what has vanished to 1 for what is new.
function colorOfChange(change) {
	const strength = Math.sqrt(Math.abs(change));

	return `hsl(${change > 0 ? GROWN : SHRUNK} ${90 * strength}% ${86 - 20 * strength}%)`;
}

function colorOfNode({ frame, event, ofWaker, weight, base }) {
	if (data.diff) return colorOfChange((weight - base) / (Math.max(weight, base) || 1));
	return colorOf(ofWaker ? "waker" : frame.kind, isWait(event), frame.name);
}

// Events are never added together. Side by side they share a scale only if they share a unit.
function placeRoots() {
	const sameUnit = state.roots.every((root) => root.event.unit === state.roots[0].event.unit);
	const sizes = state.roots.map((root) => (sameUnit ? root.size || 1 : 1));
	const gap = 0.004;
	const scale = (1 - gap * (sizes.length - 1)) / sizes.reduce((a, b) => a + b, 0);
	let left = 0;

	return state.roots.map((node, i) => {
		const box = { node, left, width: sizes[i] * scale };
		left += box.width + gap;
		return box;
	});
}

// Boxes are in fractions of the graph's width.
function layOut() {
	const boxes = state.zoom ? [{ node: state.zoom, left: 0, width: 1 }] : placeRoots();
	const narrowest = NARROWEST / $("graph").clientWidth;

	for (let i = 0; i < boxes.length; i++) {
		let { node, left, width } = boxes[i];

		for (const child of childrenOf(node)) {
			const share = (width * child.size) / node.size;

			if (share >= narrowest) boxes.push({ node: child, left, width: share });
			left += share;
		}
	}
	for (let node = state.zoom?.parent; node; node = node.parent)
		boxes.push({ node, left: 0, width: 1, above: true });
	return boxes;
}

function drawBox({ node, left, width, above }, parent, pixels) {
	const box = element("div", width * pixels > 24 ? node.frame.name : "", parent);

	box.className = "frame";
	box.classList.toggle("above", Boolean(above));
	box.classList.toggle("match", state.matches(node));
	box.style.left = `${100 * left}%`;
	box.style.width = `${100 * width}%`;
	box.style[state.inverted ? "top" : "bottom"] = `${node.depth * ROW}px`;
	box.style.background = colorOfNode(node);
	nodeOf.set(box, node);
}

function draw() {
	const graph = $("graph");
	const scroller = graph.parentNode;
	const fromBottom = scroller.scrollHeight - scroller.scrollTop;
	const drawn = document.createDocumentFragment();
	const pixels = graph.clientWidth;
	let depth = 0;

	for (const box of layOut()) {
		drawBox(box, drawn, pixels);
		depth = Math.max(depth, box.node.depth);
	}
	graph.replaceChildren(drawn);
	graph.classList.toggle("inverted", state.inverted);
	graph.style.height = `${(depth + 1) * ROW}px`;
	if (!state.inverted) scroller.scrollTop = scroller.scrollHeight - fromBottom;
	$("reset").disabled = !state.zoom;
	$("tip").hidden = true;
}

function zoom(node) {
	state.zoom = node && (node.parent || state.roots.length > 1) ? node : null;
	draw();
}

// A stack counts once, however many of its frames match.
function matchedWeight(root) {
	const pending = [root];
	let weight = 0;

	while (pending.length) {
		const node = pending.pop();

		if (state.matches(node)) weight += node.weight;
		else node.children?.forEach((child) => pending.push(child));
	}
	return weight;
}

// Names are full of brackets and stars, so the text is an expression only if no name holds it.
function matcher(text) {
	const lower = text.toLowerCase();
	let pattern = null;

	try {
		pattern = new RegExp(text, "i");
	} catch {
		// Not an expression, so only text.
	}
	const literal = frames.some((frame) => frame.name.toLowerCase().includes(lower));
	const test = (name) => (literal ? name.toLowerCase().includes(lower) : pattern?.test(name));
	const found = new Set(text ? frames.filter((frame) => test(frame.name)) : []);

	return (node) => found.has(node.frame);
}

function search() {
	const text = $("search").value;
	const share = (root) => `${percent(matchedWeight(root), root.weight)} of ${root.event.name}`;

	state.matches = matcher(text);
	$("matched").textContent = text ? `Matched ${state.roots.map(share).join(", ")}` : "";
	draw();
}

function describeChange({ event, weight, base }) {
	const sign = weight < base ? "-" : "+";
	const size = Math.abs(weight - base);
	const share = !base ? "new" : !weight ? "gone" : sign + percent(size, base);

	return `base: ${amount(base, event.unit)}; ${sign}${amount(size, event.unit)} (${share})`;
}

function describe(node) {
	const { unit, name } = node.event;
	const total = state.roots.find((root) => root.event === node.event).weight;
	const noun = (isWait(node.event) ? "wait" : "sample") + (node.samples === 1 ? "" : "s");
	const lines = [
		node.frame.name,
		node.frame.file,
		`${amount(node.weight, unit)}, ${percent(node.weight, total)} of ${name}`,
		`${node.samples.toLocaleString("en-US")} ${noun}`,
	];

	if (data.diff) lines.push(describeChange(node));
	if (node.self && !state.inverted) lines.push(`self: ${amount(node.self, unit)}`);
	return lines;
}

function hover(pointer) {
	const node = nodeOf.get(pointer.target);
	const tip = $("tip");

	tip.hidden = !node;
	$("details").textContent = node ? describe(node).filter(Boolean).join("  ·  ") : HINT;
	if (!node) return;
	tip.replaceChildren();
	for (const line of describe(node)) element("p", line, tip);
	tip.style.left = "0";
	const left = Math.min(pointer.clientX + 14, innerWidth - tip.offsetWidth - 8);
	const top = pointer.clientY - tip.offsetHeight - 10;
	tip.style.left = `${Math.max(left, 0)}px`;
	tip.style.top = `${top < 0 ? pointer.clientY + 20 : top}px`;
}

function addKey(color, text) {
	const key = element("span", "", $("legend"));

	element("i", "", key).style.background = color;
	key.append(text);
}

function showLegend() {
	$("legend").replaceChildren();
	if (data.diff) {
		for (const [change, text] of [[-1, "gone"], [-0.3, "less"], [0, "same"], [0.3, "more"], [1, "new"]])
			addKey(colorOfChange(change), text);
		return;
	}
	for (const { event } of state.roots) {
		for (const kind of ["user", "kernel"])
			addKey(colorOf(kind, isWait(event)), isWait(event) ? `${kind}, waiting` : kind);
		if (isWait(event) && state.wakers) addKey(colorOf("waker", true), "waker");
	}
}

function addAbout(title, text) {
	const line = element("p", "", $("about"));

	element("b", title, line);
	line.append(`  ·  ${text}`);
}

function showHead() {
	const note = (text) => element("p", text, $("about"));

	$("about").replaceChildren();
	for (const { event, weight, base } of state.roots) {
		if (data.diff) addAbout(`${event.name} in the base: ${amount(base, event.unit)}`, event.base);
		addAbout(`${event.name}: ${amount(weight, event.unit)}`, event.about);
	}
	if (new Set(state.roots.map((root) => root.event.unit)).size > 1)
		note("The units differ, so each half has a scale of its own.");
	if (data.diff) note("Each stack is as wide as in the recording where it is larger.");
	if (data.part)
		note(`To keep the page small, branches under 1/${data.part} of an event are [thin branches].`);
	for (const source of data.sources) note(source).title = source;
}

// Exactly, and as a filter takes it.
function timeOf(step) {
	const digits = String((data.first + step) * data.step).padStart(10, "0");

	return `${digits.slice(0, -9)}.${digits.slice(-9)}`.replace(/\.?0*$/, "") + "s";
}

function drawStrip(events) {
	$("time").hidden = !data.step;
	if (!data.step) return;
	$("lanes").replaceChildren();
	for (const event of events) {
		const weights = new Array(data.steps).fill(0);
		const lane = element("div", "", $("lanes"));

		for (const [sums] of event.stacks)
			forEachStep(event, sums, (step, samples, weight) => {
				// A wait is where it ends, so one long one would flatten the rest.
				weights[step] += isWait(event) ? samples : weight;
			});
		const most = Math.max(...weights, 1);
		lane.className = "lane";
		lane.title = isWait(event) ? `${event.name}: how many waits ended` : event.name;
		for (const weight of weights) {
			const { style } = element("i", "", lane);

			style.height = weight ? `max(1px, ${(100 * weight) / most}%)` : "0";
			style.background = colorOf("user", isWait(event));
		}
	}
	$("from").textContent = timeOf(0);
	$("to").textContent = timeOf(data.steps);
}

function markRange(range) {
	const [first, end] = range ?? [0, 0];

	$("chosen").hidden = $("whole").hidden = !range;
	$("drag").hidden = Boolean(range);
	$("chosen").style.left = `${(100 * first) / data.steps}%`;
	$("chosen").style.width = `${(100 * (end - first)) / data.steps}%`;
	$("range").textContent = range ?
		`--filter 'elapsed >= ${timeOf(first)} && elapsed < ${timeOf(end)}'` : "";
}

function narrow(range) {
	state.range = range;
	markRange(range);
	show(state.view);
}

function dragOverStrip(down) {
	const strip = $("strip");
	const { left, width } = $("lanes").getBoundingClientRect();
	const stepAt = ({ clientX }) =>
		Math.min(Math.max(Math.floor((data.steps * (clientX - left)) / width), 0), data.steps - 1);
	const rangeTo = (pointer) =>
		[Math.min(stepAt(down), stepAt(pointer)), Math.max(stepAt(down), stepAt(pointer)) + 1];

	strip.setPointerCapture(down.pointerId);
	strip.onpointermove = (pointer) => markRange(rangeTo(pointer));
	strip.onpointerup = (pointer) => {
		strip.onpointermove = strip.onpointerup = null;
		narrow(rangeTo(pointer));
	};
}

function show(view) {
	const scroller = $("graph").parentNode;

	if (view !== state.view) drawStrip(view.events);
	state.view = view;
	state.roots = view.events.map(buildTree);
	state.zoom = null;
	for (const button of $("views").children)
		button.setAttribute("aria-pressed", button === view.button);
	$("invert").setAttribute("aria-pressed", state.inverted);
	$("wakers").setAttribute("aria-pressed", state.wakers);
	$("wakers").hidden = !view.events.some(isWait) || !frames.some(({ kind }) => kind === "waker");
	document.title = `Flame graph: ${view.events.map((event) => event.name).join(" and ")}`;
	showHead();
	showLegend();
	search();
	scroller.scrollTop = state.inverted ? 0 : scroller.scrollHeight;
}

function listViews() {
	const views = data.events.map((event) => ({ name: event.name, events: [event] }));
	const samples = data.events.filter((event) => event.kind === "sample");
	const running = samples.find((event) => event.unit === "ns") ?? samples[0];
	const waiting = data.events.find(isWait);

	if (running && waiting) views.unshift({ name: "on- and off-CPU", events: [running, waiting] });
	return views;
}

function pressKey(key) {
	if (key.key === "Escape" && key.target !== $("search")) {
		if (state.zoom || !state.range) zoom(null);
		else narrow(null);
	} else if (key.key === "/" && key.target !== $("search")) {
		key.preventDefault();
		$("search").focus();
	}
}

function start() {
	const views = listViews();

	$("details").textContent = views.length ? HINT : "There are no samples.";
	if (!views.length) return;
	for (const view of views) {
		view.button = element("button", view.name, $("views"));
		view.button.onclick = () => show(view);
	}
	$("graph").onclick = (click) => nodeOf.has(click.target) && zoom(nodeOf.get(click.target));
	$("graph").onmousemove = $("graph").onmouseleave = hover;
	$("search").oninput = search;
	$("reset").onclick = () => zoom(null);
	$("invert").onclick = () => {
		state.inverted = !state.inverted;
		show(state.view);
	};
	$("wakers").onclick = () => {
		state.wakers = !state.wakers;
		show(state.view);
	};
	$("strip").onpointerdown = dragOverStrip;
	$("whole").onclick = () => narrow(null);
	addEventListener("keydown", pressKey);
	addEventListener("resize", draw);
	show(views[0]);
}

start();
