"use strict";
// Draws the gallery a page at a time. A post's text only ever becomes a text node.
const byId = (id) => document.getElementById(id);
const data = JSON.parse(byId("data").textContent);
const hues = new Map(data.hues);
const PAGE = 8;
let matches = [];

function element(name, children, className = "") {
  const made = Object.assign(document.createElement(name), { className });
  for (const child of children) made.append(child);
  return made;
}

function line(name, pieces, notes = []) {
  const parts = pieces.map(([text, label, kind]) => {
    if (label === undefined) return text;
    const mark = element("mark", [text, element("small", [label])], kind && kind !== "correct" ? "mistaken" : "");
    mark.style.setProperty("--hue", hues.get(label) ?? 0);
    return mark;
  });
  return [element("dt", [name]), Object.assign(element("dd", [...parts, ...notes]), { dir: "auto" })];
}

function card(post) {
  const lines = line(`gold, ${post.id}`, post.gold);
  post.answers.forEach((answer, index) => {
    const notes = answer.mistakes.map((kind) => element("small", [kind]));
    if (answer.effect) notes.push(element("small", [`the picture ${answer.effect} it`], answer.effect));
    lines.push(...line(data.systems[index], answer.pieces, notes));
    if (answer.alone) lines.push(...line("by its text alone", answer.alone));
  });
  const src = data.pictures[post.picture];
  const picture = src ? [Object.assign(new Image(), { src, alt: "The post's picture" })] : [];
  return element("article", [...picture, element("dl", lines)]);
}

function wanted(post, [show, system, label, search]) {
  const answers = system === "" ? post.answers : [post.answers[system]];
  const wrong = (answer) => answer.mistakes.length > 0;
  const shown = {
    all: () => true,
    wrong: () => answers.some(wrong),
    split: () => post.answers.some(wrong) && !answers.every(wrong),
  }[show] ?? (() => answers.some((answer) => answer.effect === show || answer.mistakes.includes(show)));
  const hasLabel = (pieces) => pieces.some((piece) => piece[1] === label);
  return (
    shown() &&
    (!label || hasLabel(post.gold) || answers.some((answer) => hasLabel(answer.pieces))) &&
    (!search || `${post.id} ${post.gold.map(([text]) => text).join("")}`.toLowerCase().includes(search.toLowerCase()))
  );
}

function showMore(count) {
  const done = byId("posts").childElementCount;
  byId("posts").append(...matches.slice(done, done + count).map(card));
  byId("more").hidden = done + count >= matches.length;
}

function filter() {
  const choices = ["show", "system", "label", "search"].map((id) => byId(id).value);
  matches = data.posts.filter((post) => wanted(post, choices));
  byId("count").value = `${matches.length} of ${data.posts.length} posts`;
  byId("posts").replaceChildren();
  showMore(PAGE);
}

byId("filters").addEventListener("input", filter);
byId("filters").addEventListener("submit", (event) => event.preventDefault());
byId("more").addEventListener("click", () => showMore(5 * PAGE));
if (data.posts.every((post) => post.answers.every((answer) => !answer.mistakes.length))) byId("show").value = "all";
filter();
