// Reads what calculator/packing.py wrote. An array of several dimensions becomes nested lists of its rows.

const ARRAY_TYPES = { int32: Int32Array, float64: Float64Array };
const HEADER_BYTES = 8;

async function unpack(text) {
  const deflated = Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0));
  const stream = new Response(deflated).body.pipeThrough(new DecompressionStream("deflate"));
  const buffer = await new Response(stream).arrayBuffer();
  const length = new DataView(buffer).getUint32(0, true);
  const json = new TextDecoder().decode(new Uint8Array(buffer, HEADER_BYTES, length));
  return JSON.parse(json, (_, value) => {
    if (!value?.$array) return value;
    const size = value.shape.reduce((product, side) => product * side, 1);
    return shaped(new ARRAY_TYPES[value.$array](buffer, HEADER_BYTES + length + value.offset, size), value.shape);
  });
}

function shaped(flat, [rows, ...rest]) {
  if (!rest.length) return flat;
  const width = flat.length / rows;
  return range(rows).map((row) => shaped(flat.subarray(row * width, (row + 1) * width), rest));
}
