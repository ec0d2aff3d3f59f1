// Lanes of bars that can be zoomed, moved and pointed at: the timeline, and the flame graph.
/* global Painter, MARGIN, RULER_HEIGHT, TITLE_HEIGHT, ROW_HEIGHT, firstEndingAfter, amountText,
   gapsOf, element, part */
/* exported Chart */
'use strict';

/**
 * @typedef {Lane & {top: number, shown: number, gaps: Row}} PlacedLane Only its first rows may be
 *   shown.
 * @typedef {{lane: PlacedLane, depth: number, row: Row, index: number}} Bar
 */

const LANE_PADDING = 8;
/** So that one deep thread does not push the others out of sight. */
const ROWS_OF_CLOSED_LANE = 10;
const LEAST_SPAN = 10;

class Chart {
  /**
   * @param {HTMLElement} section
   * @param {Label[]} labels
   * @param {(bar: Bar) => string[]} describe The lines of a bar's tooltip.
   */
  constructor(section, labels, describe) {
    this.labels = labels;
    this.describe = describe;
    this.frame = part('.chart', HTMLElement, section);
    this.canvas = part('canvas', HTMLCanvasElement, section);
    this.status = part('output', HTMLOutputElement, section);
    this.tip = part('#tip', HTMLElement);
    /** @type {PlacedLane[]} */
    this.lanes = [];
    /** @type {Measure} */
    this.measure = 'time';
    this.length = LEAST_SPAN;
    this.from = 0;
    this.to = LEAST_SPAN;
    /** @type {?Set<number>} */
    this.matches = null;
    /** @type {?Bar} */
    this.marked = null;
    this.isStale = false;
    this.listenToPointer();
    this.listenToKeys(section);
    new ResizeObserver(() => this.refresh()).observe(this.frame);
    this.frame.onscroll = () => this.refresh();
    matchMedia('(prefers-color-scheme: dark)').onchange = () => this.refresh();
  }

  /**
   * @param {Lane[]} lanes
   * @param {number} length
   * @param {Measure} measure
   */
  load(lanes, length, measure) {
    this.lanes = lanes.map(
      lane => ({...lane, top: 0, shown: lane.rows.length, gaps: gapsOf(lane, this.labels)}));
    if (lanes.length > 1) this.lanes.forEach(lane => this.toggle(lane));
    this.layOut();
    this.length = Math.max(length, LEAST_SPAN);
    this.measure = measure;
    this.marked = null;
    this.show(0, this.length);
  }

  /** @param {PlacedLane} lane */
  toggle(lane) {
    const {length} = lane.rows;
    lane.shown = lane.shown < length ? length : Math.min(length, ROWS_OF_CLOSED_LANE);
  }

  layOut() {
    let bottom = RULER_HEIGHT;
    for (const lane of this.lanes) {
      lane.top = bottom + TITLE_HEIGHT;
      bottom = lane.top + lane.shown * ROW_HEIGHT + LANE_PADDING;
    }
    part('div', HTMLElement, this.frame).style.height = `${bottom}px`;
    this.refresh();
  }

  /**
   * @param {number} from
   * @param {number} span
   */
  show(from, span) {
    span = Math.min(Math.max(span, LEAST_SPAN), this.length);
    this.from = Math.min(Math.max(from, 0), this.length - span);
    this.to = this.from + span;
    this.status.value = `${amountText(span, this.measure)} shown`;
    this.refresh();
  }

  /**
   * @param {number} factor
   * @param {number} [pivot] The place that stays where it is.
   */
  zoom(factor, pivot = (this.from + this.to) / 2) {
    const span = this.to - this.from;
    const next = Math.max(span / factor, LEAST_SPAN);
    this.show(pivot - (pivot - this.from) * next / span, next);
  }

  /** @param {number} pixels */
  move(pixels) {
    this.show(this.from + pixels * this.perPixel(), this.to - this.from);
  }

  /** @param {Bar} bar */
  fit(bar) {
    const span = bar.row.ends[bar.index] - bar.row.starts[bar.index];
    this.marked = bar;
    this.show(bar.row.starts[bar.index] - span / 20, span * 1.1);
    if (bar.depth >= bar.lane.shown - 1) bar.lane.shown = bar.lane.rows.length;
    this.layOut();
    const top = bar.lane.top + bar.depth * ROW_HEIGHT;
    const {scrollTop, clientHeight} = this.frame;
    if (top < scrollTop + RULER_HEIGHT || top > scrollTop + clientHeight * 2 / 3) {
      this.frame.scrollTop = top - clientHeight / 3;
    }
  }

  /** @param {?Set<number>} matches */
  highlight(matches) {
    this.matches = matches;
    this.refresh();
  }

  /** The bars that match, longest first. */
  matchingBars() {
    /** @type {Bar[]} */
    const bars = [];
    for (const lane of this.lanes) {
      lane.rows.forEach((row, depth) => row.labels.forEach((label, index) => {
        if (this.matches && this.matches.has(label)) bars.push({lane, depth, row, index});
      }));
    }
    const lengthOf = (/** @type {Bar} */ {row, index}) => row.ends[index] - row.starts[index];
    return bars.sort((a, b) => lengthOf(b) - lengthOf(a));
  }

  perPixel() {
    return (this.to - this.from) / (this.frame.clientWidth - 2 * MARGIN);
  }

  /** @param {MouseEvent} event */
  placeOf(event) {
    return this.from + (event.offsetX - MARGIN) * this.perPixel();
  }

  /**
   * @param {MouseEvent} event
   * @returns {?Bar}
   */
  barAt(event) {
    const y = event.offsetY + this.frame.scrollTop;
    const lane = this.lanes.find(({top, shown}) => y >= top && y < top + shown * ROW_HEIGHT);
    if (!lane || event.offsetY < RULER_HEIGHT) return null;
    const place = this.placeOf(event);
    const within = (/** @type {Row} */ row, /** @type {number} */ depth) => {
      const index = firstEndingAfter(row, place - this.perPixel());
      const isHit = index < row.ends.length && row.starts[index] <= place + this.perPixel();
      return isHit ? {lane, depth, row, index} : null;
    };
    const depth = Math.floor((y - lane.top) / ROW_HEIGHT);
    return within(lane.gaps, 0) || within(lane.rows[depth], depth);
  }

  /** @param {?MouseEvent} event */
  point(event) {
    this.marked = event && this.barAt(event);
    this.tip.hidden = !this.marked;
    this.refresh();
    if (!event || !this.marked) return;
    this.tip.replaceChildren(...this.describe(this.marked).map(line => element('div', line)));
    const {offsetWidth, offsetHeight, style} = this.tip;
    const fitsBelow = event.clientY + 16 + offsetHeight < innerHeight;
    style.left = `${Math.min(event.clientX + 12, innerWidth - offsetWidth - 8)}px`;
    style.top = `${fitsBelow ? event.clientY + 16 : event.clientY - 8 - offsetHeight}px`;
  }

  listenToPointer() {
    const {canvas, frame} = this;
    let last = {x: 0, y: 0};
    canvas.onpointerdown = event => {
      canvas.setPointerCapture(event.pointerId);
      last = event;
    };
    canvas.onpointermove = event => {
      const drags = canvas.hasPointerCapture(event.pointerId);
      if (drags) {
        this.move(last.x - event.x);
        frame.scrollTop += last.y - event.y;
        last = event;
      }
      this.point(drags ? null : event);
    };
    canvas.onpointerleave = () => this.point(null);
    canvas.onclick = event => {
      const y = event.offsetY + frame.scrollTop;
      const lane = this.lanes.find(({top}) => y >= top - TITLE_HEIGHT && y < top);
      if (lane) this.toggle(lane);
      this.layOut();
    };
    canvas.ondblclick = event => {
      const bar = this.barAt(event);
      if (bar) this.fit(bar);
    };
    canvas.addEventListener('wheel', event => {
      event.preventDefault();
      if (event.shiftKey) frame.scrollTop += event.deltaY || event.deltaX;
      else if (Math.abs(event.deltaX) > Math.abs(event.deltaY)) this.move(event.deltaX);
      else this.zoom(2 ** (-event.deltaY / 200), this.placeOf(event));
      this.point(event);
    }, {passive: false});
  }

  /** @param {HTMLElement} section */
  listenToKeys(section) {
    /** @type {Record<string, (() => void) | undefined>} */
    const actions = {
      w: () => this.zoom(2),
      s: () => this.zoom(1 / 2),
      a: () => this.move(-100),
      d: () => this.move(100),
      0: () => this.show(0, this.length),
    };
    for (const [name, key] of [['in', 'w'], ['out', 's'], ['all', '0']]) {
      part(`[name=${name}]`, HTMLButtonElement, section).onclick = actions[key] || null;
    }
    addEventListener('keydown', event => {
      const action = actions[event.key.toLowerCase()];
      const isOurs = !section.hidden && !(event.target instanceof HTMLInputElement);
      if (action && isOurs && !event.ctrlKey && !event.metaKey && !event.altKey) action();
    });
  }

  refresh() {
    if (!this.isStale) requestAnimationFrame(() => this.draw());
    this.isStale = true;
  }

  draw() {
    this.isStale = false;
    const {clientWidth: width, clientHeight: height, scrollTop} = this.frame;
    const pen = this.canvas.getContext('2d');
    if (!pen || width <= 2 * MARGIN) return;
    this.canvas.width = width * devicePixelRatio;
    this.canvas.height = height * devicePixelRatio;
    this.canvas.style.width = `${width}px`;
    pen.scale(devicePixelRatio, devicePixelRatio);

    const view = {from: this.from, to: this.to, width};
    const painter = new Painter(pen, view, this.labels, this.matches);
    painter.background(height);
    for (const {name, rows, top, shown, gaps} of this.lanes) {
      const y = top - scrollTop;
      const laneHeight = shown * ROW_HEIGHT - 1;
      if (y + laneHeight < 0 || y - TITLE_HEIGHT > height) continue;
      const more = shown < rows.length ? `▸ Show all ${rows.length} levels`
        : shown > ROWS_OF_CLOSED_LANE ? '▾ Show fewer levels' : '';
      painter.title(name, more, y - TITLE_HEIGHT);
      for (let depth = 0; depth < shown; depth++) {
        const rowY = y + depth * ROW_HEIGHT;
        if (rowY > 0 && rowY < height) painter.row(rows[depth], rowY, laneHeight);
      }
      painter.row(gaps, y, laneHeight);
    }
    const {marked} = this;
    if (marked && marked.depth < marked.lane.shown) {
      const y = marked.lane.top + marked.depth * ROW_HEIGHT - scrollTop;
      painter.outline(marked.row, marked.index, y);
    }
    painter.ruler(this.measure);
  }
}
