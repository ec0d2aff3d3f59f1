// Draws the parts of a chart on its canvas.
/* global CUT_START, CUT_END, firstEndingAfter, spanText */
/* exported Painter, MARGIN, RULER_HEIGHT, TITLE_HEIGHT, ROW_HEIGHT */
'use strict';

const MARGIN = 20;
const RULER_HEIGHT = 24;
const TITLE_HEIGHT = 24;
const ROW_HEIGHT = 19;
const FONT = '12px system-ui, sans-serif';

/** @param {string} text */
function hashOf(text) {
  let hash = 2166136261;
  for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 16777619);
  return hash >>> 0;
}

/** Paints one frame. `from` and `to` are the places at the margins. */
class Painter {
  /**
   * @param {CanvasRenderingContext2D} pen
   * @param {{from: number, to: number, width: number}} view
   * @param {Label[]} labels
   * @param {?Set<number>} matches The labels that stand out, if any do.
   */
  constructor(pen, {from, to, width}, labels, matches) {
    this.pen = pen;
    this.from = from;
    this.to = to;
    this.width = width;
    this.scale = (width - 2 * MARGIN) / (to - from);
    this.labels = labels;
    this.matches = matches;
    const style = getComputedStyle(pen.canvas);
    /** @type {Record<string, string>} */
    this.theme = {};
    for (const name of ['panel', 'paper', 'rule', 'ink', 'faint', 'gap', 'away', 'dimmed',
      'accent', 'bar-lightness']) {
      this.theme[name] = style.getPropertyValue(`--${name}`).trim();
    }
    /** @type {Map<number, string>} */
    this.colours = new Map();
    pen.font = FONT;
    pen.textBaseline = 'middle';
  }

  /** @param {number} place */
  xOf(place) {
    return MARGIN + (Math.min(Math.max(place, this.from), this.to) - this.from) * this.scale;
  }

  /** @param {number} label */
  isDimmed(label) {
    return this.matches !== null && !this.matches.has(label);
  }

  /** @param {number} label */
  colourOf(label) {
    let colour = this.colours.get(label);
    if (colour) return colour;
    const {name, binary} = this.labels[label];
    if (this.isDimmed(label)) colour = this.theme.dimmed;
    else if (binary === undefined) colour = this.theme.away;
    // Pink is left to gaps.
    else colour = `hsl(${15 + hashOf(name) % 265} 62% ${this.theme['bar-lightness']})`;
    this.colours.set(label, colour);
    return colour;
  }

  /**
   * @param {string} colour
   * @param {[number, number, number, number]} box
   */
  fill(colour, ...box) {
    this.pen.fillStyle = colour;
    this.pen.fillRect(...box);
  }

  /**
   * Writes as much of `text` as fits.
   * @param {string} colour
   * @param {string} text
   * @param {number} x
   * @param {number} y Of its middle.
   * @param {number} room
   */
  write(colour, text, x, y, room) {
    if (room < 16) return;
    const needed = this.pen.measureText(text).width;
    const shown = needed <= room ? text : `${text.slice(0, text.length * (room - 12) / needed)}…`;
    this.pen.fillStyle = colour;
    this.pen.fillText(shown, x, y, room);
  }

  /** The round places to mark, and how far apart they are. */
  ticks() {
    const least = Math.max(1, 110 / this.scale);
    const decade = 10 ** Math.floor(Math.log10(least));
    const step = decade * ([1, 2, 5].find(factor => decade * factor >= least) || 10);
    const places = [];
    for (let i = Math.ceil(this.from / step); i * step <= this.to; i++) places.push(i * step);
    return {step, places};
  }

  /** @param {number} height */
  background(height) {
    this.fill(this.theme.paper, 0, 0, this.width, height);
    for (const place of this.ticks().places) {
      this.fill(this.theme.dimmed, Math.round(this.xOf(place)), 0, 1, height);
    }
  }

  /** @param {Measure} measure */
  ruler(measure) {
    this.fill(this.theme.paper, 0, 0, this.width, RULER_HEIGHT);
    const {step, places} = this.ticks();
    for (const place of places) {
      const x = Math.round(this.xOf(place));
      this.fill(this.theme.rule, x, 4, 1, RULER_HEIGHT - 4);
      this.write(this.theme.faint, spanText(place, measure, step), x + 5, RULER_HEIGHT / 2, 105);
    }
    this.fill(this.theme.rule, 0, RULER_HEIGHT - 1, this.width, 1);
  }

  /**
   * @param {string} name
   * @param {string} action What a click on it does.
   * @param {number} y
   */
  title(name, action, y) {
    const middle = y + TITLE_HEIGHT / 2 - 1;
    const actionX = this.width - MARGIN - this.pen.measureText(action).width;
    this.fill(this.theme.panel, 0, y, this.width, TITLE_HEIGHT - 3);
    this.write(this.theme.accent, action, actionX, middle, this.width);
    this.pen.font = `600 ${FONT}`;
    this.write(this.theme.ink, name, MARGIN, middle, actionX - 2 * MARGIN);
    this.pen.font = FONT;
  }

  /**
   * A gap is a hatched hole through all the rows of its lane.
   * @param {number} x
   * @param {number} y
   * @param {number} width
   * @param {number} height
   */
  hatch(x, y, width, height) {
    const {pen} = this;
    this.fill(this.theme.paper, x, y, width, height);
    pen.save();
    pen.beginPath();
    pen.rect(x, y, width, height);
    pen.clip();
    for (let left = x - height; left < x + width; left += 9) {
      pen.moveTo(left, y + height);
      pen.lineTo(left + height, y);
    }
    pen.globalAlpha = 0.45;
    pen.strokeStyle = this.theme.gap;
    pen.stroke();
    pen.restore();
    this.fill(this.theme.gap, x, y, 1, height);
    this.fill(this.theme.gap, x + width - 1, y, 1, height);
  }

  /**
   * @param {Row} row
   * @param {number} index
   * @param {number} y
   * @param {number} laneHeight
   */
  bar(row, index, y, laneHeight) {
    const x = this.xOf(row.starts[index]);
    const width = Math.max(1, this.xOf(row.ends[index]) - x);
    const label = row.labels[index];
    const {name, gap} = this.labels[label];
    const height = ROW_HEIGHT - 1;
    if (gap) this.hatch(x, y, width, laneHeight);
    else this.fill(this.colourOf(label), x, y, width > 3 ? width - 1 : width, height);
    if (width > 8 && row.cuts[index] & CUT_START && row.starts[index] >= this.from) {
      this.tear(x, y, 1);
    }
    if (width > 8 && row.cuts[index] & CUT_END && row.ends[index] <= this.to) {
      this.tear(x + width - 1, y, -1);
    }
    const ink = gap ? 'gap' : this.isDimmed(label) ? 'faint' : 'ink';
    this.write(this.theme[ink], name, x + 5, y + height / 2 + 1, width - 9);
  }

  /**
   * A jagged edge shows that a call goes on out of sight.
   * @param {number} x
   * @param {number} y
   * @param {number} inwards
   */
  tear(x, y, inwards) {
    this.pen.beginPath();
    for (let i = 0; i <= 6; i++) this.pen.lineTo(x + inwards * (i % 2 ? 3 : -0.5), y + 3 * i);
    this.pen.fillStyle = this.theme.paper;
    this.pen.fill();
  }

  /**
   * Draws about one bar for each pixel, so the cost does not follow the number of bars.
   * @param {Row} row
   * @param {number} y
   * @param {number} laneHeight
   */
  row(row, y, laneHeight) {
    let index = firstEndingAfter(row, this.from - 1);
    while (index < row.ends.length && row.starts[index] <= this.to) {
      this.bar(row, index, y, laneHeight);
      const pixelEnd = Math.max(row.ends[index], row.starts[index] + 1 / this.scale);
      index = firstEndingAfter(row, pixelEnd, index + 1);
    }
  }

  /**
   * @param {Row} row
   * @param {number} index
   * @param {number} y
   */
  outline(row, index, y) {
    const x = this.xOf(row.starts[index]);
    this.pen.strokeStyle = this.theme.ink;
    this.pen.strokeRect(x - 0.5, y - 0.5, Math.max(2, this.xOf(row.ends[index]) - x), ROW_HEIGHT);
  }
}
