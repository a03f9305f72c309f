// The heat map as a transparent layer, drawn as edge_runtime/heat_maps.py draws it.
export const OVERLAY_SIDE = 256;
const COLOUR = [255, 255, 0];
const OPACITY_AT_FULL_HEAT = 0.55;
// Without contour lines, a faint tint would pass for the lesion's own colour.
const CONTOURS = [0.25, 0.5, 0.75];
const LINE_WIDTH = 2;

/** For a square map's cells, row by row: a function from an overlay pixel's index to its RGBA. */
export function overlayOf(cells) {
  const heatAt = interpolator(cells);
  const band = (heat) => CONTOURS.filter((level) => heat >= level).length;
  return (index) => {
    const [x, y] = [index % OVERLAY_SIDE, Math.floor(index / OVERLAY_SIDE)];
    const [heat, left, above] = [
      heatAt(x, y),
      heatAt(x - LINE_WIDTH, y),
      heatAt(x, y - LINE_WIDTH),
    ];
    const isLine = band(heat) !== band(left) || band(heat) !== band(above);
    return [...COLOUR, 255 * (isLine ? 1 : OPACITY_AT_FULL_HEAT * heat)];
  };
}

/** Bilinear, between the centres of the cells. */
function interpolator(cells) {
  const side = Math.sqrt(cells.length);
  const place = (pixel) =>
    Math.min(Math.max(((pixel + 0.5) * side) / OVERLAY_SIDE - 0.5, 0), side - 1);
  const between = (at, valueAt) =>
    valueAt(Math.floor(at)) * (1 - (at % 1)) + valueAt(Math.ceil(at)) * (at % 1);
  return (x, y) =>
    between(place(y), (row) => between(place(x), (column) => cells[row * side + column]));
}
