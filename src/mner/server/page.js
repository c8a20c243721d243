"use strict";
// A post's text only ever becomes a text node.
const byId = (id) => document.getElementById(id);
const STATUS = {
  none: "There was no picture.",
  unused: "This model reads text alone.",
  skipped: "The text was sure, so the picture was not needed.",
  used: "The picture was read.",
};
let labels = [];
let picture = null;
let latest = 0;

function element(name, ...children) {
  const made = document.createElement(name);
  made.append(...children);
  return made;
}

function show(post) {
  const characters = Array.from(post.text); // offsets count code points
  const parts = [];
  let at = 0;
  for (const entity of post.entities) {
    const mark = element("mark", entity.text, element("small", entity.label));
    mark.style.setProperty("--hue", 212 + 137.5 * labels.indexOf(entity.label));
    parts.push(characters.slice(at, entity.start).join(""), mark);
    at = entity.end;
  }
  byId("marked").replaceChildren(...parts, characters.slice(at).join(""));
  const weighed = post.image_relevance !== undefined;
  const alone = (entity) => (entity.text_only === "O" ? "no entity" : (entity.text_only ?? (weighed ? "the same" : "")));
  const cells = (entity) => [entity.text, entity.label, entity.score.toFixed(3), alone(entity)];
  byId("rows").replaceChildren(...post.entities.map((e) => element("tr", ...cells(e).map((cell) => element("td", cell)))));
  byId("table").hidden = !post.entities.length;
  const notes = [post.entities.length ? "" : "No entities.", STATUS[post.image_status]];
  if (weighed) {
    notes.push(`Its relevance is ${post.image_relevance.toFixed(2)},`);
    notes.push(post.text_only ? "and it changed the answer." : "and it changed nothing.");
  }
  byId("status").textContent = notes.join(" ");
}

async function send() {
  const own = ++latest;
  const body = new FormData();
  for (const name of ["text", "context"]) body.append(name, byId(name).value);
  if (picture) body.append("image", picture);
  let answer;
  try {
    const headers = byId("key").value ? { Authorization: `Bearer ${byId("key").value}` } : {};
    answer = await (await fetch("tag/upload", { method: "POST", body, headers })).json();
  } catch {
    answer = { error: "The server did not answer." };
  }
  if (own !== latest) return;
  byId("error").textContent = answer.error ?? "";
  byId("answer").hidden = "error" in answer;
  if (!("error" in answer)) show(answer);
}

function choose(file) {
  picture = file ?? null;
  URL.revokeObjectURL(byId("preview").src);
  if (picture) byId("preview").src = URL.createObjectURL(picture);
  byId("preview").hidden = byId("clear").disabled = !picture;
  byId("hint").hidden = Boolean(picture);
  byId("file").value = "";
  if (byId("text").value) send();
}

const on = (target, name, handle) => target.addEventListener(name, (event) => (event.preventDefault(), handle(event)));
on(byId("form"), "submit", send);
on(byId("file"), "change", (event) => choose(event.target.files[0]));
on(byId("clear"), "click", () => choose(null));
on(document, "dragover", () => {});
on(document, "drop", (event) => choose(event.dataTransfer.files[0]));
fetch("health").then(async (response) => {
  const health = await response.json();
  labels = health.labels;
  byId("about").textContent = `This model finds ${labels.join(", ")}.`;
  byId("key").hidden = !health.needs_key;
});
