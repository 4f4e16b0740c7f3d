// The waveform, the spectrogram and the timeline on their canvases. A `view` is the start and end shown, in seconds.

import { clock } from "./elements.js";

const MARGIN = 34; // CSS pixels on either side of the plots, for the scales.
const AXIS_HEIGHT = 22;
const LANE_INSET = 5;
const PITCH_TOP = 500;
const HEAT = [[8, 10, 30], [40, 16, 84], [104, 26, 122], [176, 52, 112], [236, 104, 84], [253, 184, 120], [252, 250, 200]];
const PALETTE = Array.from({ length: 256 }, (_, level) => {
  const at = (level / 256) * (HEAT.length - 1);
  const [below, above] = HEAT.slice(Math.floor(at));
  return [...below.map((value, channel) => value + (above[channel] - value) * (at % 1)), 255];
});

const themed = (name) => getComputedStyle(document.documentElement).getPropertyValue(name);

/** The time under a pointer event on one of the canvases. */
export function timeAt(event, [start, end]) {
  const share = (event.offsetX - MARGIN) / (event.target.clientWidth - 2 * MARGIN);
  return start + (end - start) * Math.max(0, Math.min(1, share));
}

/** The number of the timeline's lane under a pointer event. */
export function laneAt(event, count) {
  const share = (event.offsetY - LANE_INSET) / (event.target.clientHeight - AXIS_HEIGHT - 2 * LANE_INSET);
  return Math.max(0, Math.min(count - 1, Math.floor(share * count)));
}

/** Clear the canvas at the screen's resolution. The plot's left edge is at x = 0. */
function prepare(canvas, [start, end], axisHeight) {
  const ratio = devicePixelRatio;
  [canvas.width, canvas.height] = [Math.round(canvas.clientWidth * ratio), Math.round(canvas.clientHeight * ratio)];
  const pen = canvas.getContext("2d");
  pen.setTransform(ratio, 0, 0, ratio, Math.round(MARGIN * ratio), 0); // Between pixels, thin bars would blur.
  pen.font = `11px ${getComputedStyle(canvas).fontFamily}`;
  pen.textBaseline = "middle";
  const [width, height] = [canvas.clientWidth - 2 * MARGIN, canvas.clientHeight - axisHeight];
  return { pen, width, height, start, end, x: (time) => (width * (time - start)) / (end - start) };
}

function drawTimeAxis({ pen, width, height, start, end, x }) {
  const steps = [0.01, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 15, 30, 60, 120, 300, 600, 1800];
  const step = steps.find((seconds) => x(start + seconds) >= 56) ?? 3600 * Math.ceil((56 * end) / width / 3600);
  pen.fillStyle = themed("--muted");
  pen.textAlign = "center";
  for (let tick = Math.ceil(start / step); tick * step <= end; tick++) {
    const time = tick * step;
    pen.fillRect(Math.round(x(time)), height, 1, 4);
    pen.fillText(end < 60 ? `${Number(time.toFixed(2))} s` : clock(time), x(time), height + 13);
  }
}

function drawPlayhead({ pen, height, x }, time, colour) {
  pen.fillStyle = colour;
  if (time > 0) pen.fillRect(x(time) - 0.75, 0, 1.5, height);
}

export function drawWaveform(canvas, picture, view, time) {
  const plot = prepare(canvas, view, 4);
  const { pen, width, height, start, end } = plot;
  const { peaks, speech, column_seconds: columnSeconds } = picture;
  const peakSeconds = (columnSeconds * speech.length) / peaks.length;
  const [pixels, pixel] = [Math.floor(width * devicePixelRatio), 1 / devicePixelRatio];
  const [shade, spoken, quiet] = ["--speech", "--accent", "--quiet"].map(themed);
  for (let at = 0; at < pixels; at++) {
    const [from, to] = [at, at + 1].map((edge) => start + ((end - start) * edge) / pixels);
    const first = Math.floor(from / peakSeconds);
    const peak = Math.max(0, ...peaks.subarray(first, Math.max(first + 1, Math.floor(to / peakSeconds))));
    const isSpeech = speech[Math.floor(from / columnSeconds)];
    pen.fillStyle = shade;
    if (isSpeech) pen.fillRect(at * pixel, 0, pixel, height);
    const size = Math.max(1, (0.94 * height * peak) / 255);
    pen.fillStyle = isSpeech ? spoken : quiet;
    pen.fillRect(at * pixel, (height - size) / 2, pixel, size);
  }
  drawPlayhead(plot, time, themed("--ink"));
}

/** The columns in view as a small canvas, which is kept while only the playhead moves. */
function heatMap(picture, first, count) {
  if (picture.heatMap?.first !== first) {
    const { spectrogram, bins } = picture;
    const image = new ImageData(count, bins);
    for (let column = 0; column < count; column++) {
      for (let bin = 0; bin < bins; bin++) {
        image.data.set(PALETTE[spectrogram[(first + column) * bins + bin] ?? 0], 4 * ((bins - 1 - bin) * count + column));
      }
    }
    const canvas = new OffscreenCanvas(count, bins);
    canvas.getContext("2d").putImageData(image, 0, 0);
    picture.heatMap = { first, canvas };
  }
  return picture.heatMap.canvas;
}

export function drawSpectrogram(canvas, picture, view, time) {
  const plot = prepare(canvas, view, AXIS_HEIGHT);
  const { pen, width, height, start, end, x } = plot;
  const { pitch, column_seconds: step } = picture;
  const [first, count] = [Math.round(start / step), Math.max(1, Math.round((end - start) / step))];
  pen.imageSmoothingQuality = "high";
  pen.drawImage(heatMap(picture, first, count), 0, 0, width, height);

  const track = new Path2D();
  pitch.slice(first, first + count).forEach((hertz, place, shown) => {
    if (!hertz) return;
    const point = [x((first + place + 0.5) * step), height * (1 - Math.min(0.99, hertz / PITCH_TOP))];
    if (!(Math.abs(Math.log(hertz / shown[place - 1])) < 0.25)) track.moveTo(...point); // After a gap or a jump.
    track.lineTo(...point);
  });
  pen.lineCap = pen.lineJoin = "round";
  for (const [colour, thickness] of [["#080a1e", 4.5], [themed("--pitch"), 2.2]]) {
    [pen.strokeStyle, pen.lineWidth] = [colour, thickness];
    pen.stroke(track);
  }
  drawPlayhead(plot, time, "#fff");

  pen.fillStyle = themed("--muted");
  for (const [align, at, unit, marks] of [["right", -6, "kHz", [1, 2, 3]], ["left", width + 6, "Hz", [100, 200, 300, 400]]]) {
    pen.textAlign = align;
    pen.fillText(unit, at, 7);
    marks.forEach((mark, place) => pen.fillText(mark, at, height * (1 - (place + 1) / (marks.length + 1))));
  }
  drawTimeAxis(plot);
}

/** The whole recording, with a frame around the part in view. Each lane has a colour, and turns with a start and an end. */
export function drawTimeline(canvas, lanes, seconds, view, time) {
  const plot = prepare(canvas, [0, seconds], AXIS_HEIGHT);
  const { pen, width, height, x } = plot;
  pen.fillStyle = themed("--track");
  pen.fillRect(0, LANE_INSET, width, height - 2 * LANE_INSET);
  const laneHeight = (height - 2 * LANE_INSET) / lanes.length;
  lanes.forEach(({ colour, turns }, number) => {
    pen.fillStyle = themed(colour);
    for (const { start, end } of turns) {
      pen.fillRect(x(start), LANE_INSET + number * laneHeight, Math.max(1, x(end) - x(start)), laneHeight);
    }
  });
  [pen.strokeStyle, pen.lineWidth] = [themed("--ink"), 1.5];
  pen.strokeRect(x(view[0]), 1, x(view[1]) - x(view[0]), height - 2);
  drawPlayhead(plot, time, themed("--ink"));
  drawTimeAxis(plot);
}
