// Choosing a game, and a step of it.

async function unpackStories() {
  const bytes = Uint8Array.from(atob(byId("stories").textContent), (c) => c.charCodeAt(0));
  const unpacked = new Blob([bytes]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Response(unpacked).json();
}

const stories = await unpackStories();
const slider = byId("slider");
const choosers = [byId("strategy"), byId("attacker")];
let story, map;

function chooseStory() {
  const [strategy, attacker] = choosers.map((chooser) => chooser?.selectedIndex ?? 0);
  story = stories[strategy][attacker];
  if (choosers[0]) nameStrongest(...choosers);
  map = new NetworkMap(story.map);
  slider.max = story.frames.length - 1;
  byId("outcome").textContent = `${story.outcome} at step ${counted(story.length)}`;
  goTo(0);
}

function nameStrongest(strategy, attacker) {
  attacker.options[0].text = `strongest (${strategy.selectedOptions[0].dataset.strongest})`;
}

function goTo(index) {
  slider.value = index; // which keeps it in range
  const frame = story.frames[slider.valueAsNumber];
  const final = frame.step === story.length;
  byId("position").textContent = `Step ${counted(frame.step)} of ${counted(story.length)}`;
  byId("move").textContent = frame.move;
  byId("skipped").textContent = frame.skipped ? `(${counted(frame.skipped)} before it left out)` : "";
  byId("verdict").textContent = frame.verdict;
  byId("verdict").className = final ? `final ${story.outcome}` : "";
  showAttacker(frame);
  showDefender(frame);
  showMap();
}

function showMap() {
  const marks = story.frames.slice(0, slider.valueAsNumber + 1).map((frame) => frame.map);
  map.show(marks.pop(), marks);
}

// Arrow keys keep their usual meaning while the player is out of sight.
function stepByKey(event) {
  const stride = { ArrowLeft: -1, ArrowRight: 1 }[event.key];
  const { top, bottom } = byId("player").getBoundingClientRect();
  const modified = event.altKey || event.ctrlKey || event.metaKey;
  if (!stride || modified || bottom < 0 || top > innerHeight) return;
  event.preventDefault();
  goTo(slider.valueAsNumber + stride);
}

byId("player").hidden = false;
chooseStory();
byId("first").onclick = () => goTo(0);
byId("previous").onclick = () => goTo(slider.valueAsNumber - 1);
byId("next").onclick = () => goTo(slider.valueAsNumber + 1);
byId("last").onclick = () => goTo(slider.max);
slider.oninput = () => goTo(slider.value);
choosers.forEach((chooser) => chooser?.addEventListener("change", chooseStory));
addEventListener("keydown", stepByKey);
new ResizeObserver(showMap).observe(byId("map"));
