// A perceptron, with or without a GRU before it. Weights are little-endian float32, in base64.

const ACTIVATIONS = { relu: (value) => Math.max(value, 0), tanh: Math.tanh };

function floatsOf(text) {
  const bytes = new DataView(Uint8Array.from(atob(text), (letter) => letter.charCodeAt(0)).buffer);
  return Float32Array.from({ length: bytes.byteLength / 4 }, (_, index) => bytes.getFloat32(4 * index, true));
}

/** The weight has a row for each input. */
function affine([weight, bias], inputs) {
  const width = bias.length;
  const outputs = Float64Array.from(bias);
  for (let row = 0; row < inputs.length; row++) {
    const input = inputs[row];
    if (input === 0) continue; // as most of an observation is
    for (let unit = 0, at = row * width; unit < width; unit++, at++) outputs[unit] += input * weight[at];
  }
  return outputs;
}

/** One step of torch's GRUCell, whose gates come in the order reset, update, new. */
function gruStep([inputLayer, memoryLayer], observation, memory) {
  const fromInput = affine(inputLayer, observation);
  const fromMemory = affine(memoryLayer, memory);
  const size = memory.length;
  const gate = (at) => 1 / (1 + Math.exp(-fromInput[at] - fromMemory[at]));
  return memory.map((old, unit) => {
    const fresh = Math.tanh(fromInput[2 * size + unit] + gate(unit) * fromMemory[2 * size + unit]);
    return Math.fround(fresh + gate(size + unit) * (old - fresh));
  });
}

/** The `probabilities` of the actions, and the seat's `nextMemory`. */
export function forward(network, observation, mask, memory) {
  const decoded = (layers) => layers.map((layer) => layer.map(floatsOf));
  network.decoded ??= { gru: decoded(network.gru), layers: decoded(network.layers) };
  const { gru, layers } = network.decoded;
  const nextMemory = network.memory ? gruStep(gru, observation, memory) : [];
  let values = affine(layers[0], network.memory ? [...observation, ...nextMemory] : observation);
  for (const layer of layers.slice(1)) values = affine(layer, values.map(ACTIVATIONS[network.activation]));
  const highest = Math.max(...values.filter((_, action) => mask[action]));
  const weights = mask.map((legal, action) => (legal ? Math.exp(values[action] - highest) : 0));
  const total = weights.reduce((first, second) => first + second);
  return { probabilities: weights.map((weight) => weight / total), nextMemory };
}
