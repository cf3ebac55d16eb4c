// A perceptron, with or without a GRU before it. Weights are little-endian float32, in base64.

const ACTIVATIONS = { relu: (value) => Math.max(value, 0), tanh: Math.tanh };

function floatsOf(text) {
  const bytes = new DataView(Uint8Array.from(atob(text), (each) => each.charCodeAt(0)).buffer);
  return Float32Array.from({ length: bytes.byteLength / 4 }, (_, place) => bytes.getFloat32(4 * place, true));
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
function remember([ofInput, ofMemory], observation, memory) {
  const [input, kept, size] = [affine(ofInput, observation), affine(ofMemory, memory), memory.length];
  const gate = (at) => 1 / (1 + Math.exp(-input[at] - kept[at]));
  return memory.map((old, unit) => {
    const fresh = Math.tanh(input[2 * size + unit] + gate(unit) * kept[2 * size + unit]);
    return Math.fround(fresh + gate(size + unit) * (old - fresh));
  });
}

/** The probability of each action, and the seat's next memory. */
export function think(network, observation, mask, memory) {
  const decoded = (layers) => layers.map((layer) => layer.map(floatsOf));
  const [gru, layers] = (network.decoded ??= [decoded(network.gru), decoded(network.layers)]);
  const next = network.memory ? remember(gru, observation, memory) : [];
  let values = affine(layers[0], network.memory ? [...observation, ...next] : observation);
  for (const layer of layers.slice(1)) values = affine(layer, values.map(ACTIVATIONS[network.activation]));
  const highest = Math.max(...values.filter((_, action) => mask[action]));
  const weights = mask.map((legal, action) => (legal ? Math.exp(values[action] - highest) : 0));
  const total = weights.reduce((first, second) => first + second);
  return [weights.map((weight) => weight / total), next];
}
