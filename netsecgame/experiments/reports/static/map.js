// The network map. A place is a host's address, or the number of an area for its undrawn hosts.

const FEW_HOSTS = 8;
const TALLIED = ["known", "controlled", "reporting", "alarmed"];

class NetworkMap {
  constructor(chart) {
    this.places = new Map();
    this.areas = chart.map((area, number) => this.makeArea(area, number));
    byId("areas").replaceChildren(...this.areas);
    byId("areas").classList.toggle("few", this.places.size <= FEW_HOSTS);
  }

  makeArea(area, number) {
    const hosts = Object.entries(area.hosts).map(([address, name]) => {
      const host = this.makePlace(address, "host", name);
      host.title = `${name}, ${address}`;
      return host;
    });
    if (area.others) {
      const name = `${counted(area.others)} ${hosts.length ? "more" : "hosts"}`;
      hosts.push(this.makePlace(number, "host crowd", name, make("span", "tally")));
    }
    const heading = make("h4", "", area.name, " ", make("small", "", area.network));
    return make("div", "area", heading, make("div", "hosts", ...hosts));
  }

  makePlace(place, className, name, ...more) {
    const parts = name.split(/(?<=_)/).flatMap((part) => [part, make("wbr", "")]);
    const element = make("div", className, make("span", "icon"), make("span", "name", ...parts));
    element.append(...more);
    this.places.set(place, element);
    return element;
  }

  show(marks, earlier) {
    for (const [place, element] of this.places) {
      if (typeof place === "number") this.markCrowd(element, place, marks.others);
      else this.markHost(element, place, marks.hosts);
    }
    this.areas.forEach((area, number) => {
      area.classList.toggle("scanned", marks.scanned.includes(number));
    });
    const scans = marks.scanned.map((number) => this.scanPath(marks.source, this.areas[number]));
    drawPaths(byId("arrows"), [...scans, ...this.movePaths(marks)]);
    const trail = earlier.filter((each) => each.advances).flatMap((each) => this.movePaths(each));
    drawPaths(byId("trail"), [...new Set(trail)]);
  }

  markHost(element, address, hosts) {
    for (const [mark, addresses] of Object.entries(hosts)) {
      element.classList.toggle(mark, addresses.includes(address));
    }
  }

  markCrowd(element, area, others) {
    const tally = TALLIED.filter((mark) => others[mark][area]);
    const lines = tally.map((mark) => make("div", "", `${counted(others[mark][area])} ${mark}`));
    element.querySelector(".tally").replaceChildren(...lines);
    for (const [mark, counts] of Object.entries(others)) {
      element.classList.toggle(mark, area in counts);
    }
  }

  iconBox(place) {
    return boxOf(this.places.get(place).querySelector(".icon"));
  }

  movePaths({ source, target }) {
    if (source === null || target === null) return [];
    const from = this.iconBox(source);
    return [source === target ? loopPath(from) : curvePath(from, this.iconBox(target))];
  }

  scanPath(source, area) {
    const from = this.iconBox(source);
    if (area.contains(this.places.get(source))) return loopPath(from);
    return curvePath(from, boxOf(area), 0);
  }
}

function boxOf(element) {
  const { left, top, width, height } = element.getBoundingClientRect();
  const origin = byId("map").getBoundingClientRect();
  return { x: left - origin.left + width / 2, y: top - origin.top + height / 2, width, height };
}

// Where the line from the centre of `box` to `point` leaves the box, widened by `gap`.
function edgeOf(box, point, gap) {
  const [dx, dy] = [point.x - box.x, point.y - box.y];
  const reach = (size, distance) => (size / 2 + gap) / Math.abs(distance);
  const share = Math.min(reach(box.width, dx), reach(box.height, dy), 1);
  return { x: box.x + dx * share, y: box.y + dy * share };
}

// Bent, so that it passes by the hosts in between.
function curvePath(from, to, gap = 8) {
  const end = gap ? to : edgeOf(to, from, 0);
  const [dx, dy] = [end.x - from.x, end.y - from.y];
  const bend = Math.min(0.25, 42 / Math.hypot(dx, dy)) * (dx < 0 ? -1 : 1);
  const middle = { x: from.x + dx / 2 + dy * bend, y: from.y + dy / 2 - dx * bend };
  const [start, tip] = [edgeOf(from, middle, 3), gap ? edgeOf(to, middle, gap) : end];
  return `M${start.x} ${start.y}Q${middle.x} ${middle.y} ${tip.x} ${tip.y}`;
}

function loopPath({ x, y, width }) {
  return `M${x - width / 2 - 2} ${y + 6}c-34 10 -34 -30 -5 -15`;
}

function drawPaths(group, outlines) {
  const paths = outlines.map((outline) => {
    const path = document.createElementNS(group.namespaceURI, "path");
    path.setAttribute("d", outline);
    return path;
  });
  group.replaceChildren(...paths);
}
