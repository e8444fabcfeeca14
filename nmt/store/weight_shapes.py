"""The arrays that a translator's weights.safetensors must hold. Knowing them needs no torch."""

from nmt.config import ModelConfig


def weight_shapes(config: ModelConfig) -> dict[str, tuple[int, ...]]:
    """The name and shape of every array in weights.safetensors."""
    size, vocabulary = config.size, config.vocabulary
    if not size or not vocabulary:
        raise ValueError("it gives no size or no vocabulary")
    gates = {"lstm": 4, "gru": 3, "rnn": 1}[config.cell]
    width = size // 2 if config.bidirectional and config.separate_weights else size
    above = 2 * size if config.attention or config.feed_summary else size
    first = 2 * size if config.feed_summary else size
    shapes = {"embedding.weight": (vocabulary, size), "embedding.bias": (vocabulary,)}
    shapes |= {"decoder.readout.weight": (size, above), "decoder.readout.bias": (size,)}
    norms, layers = ["encoder.summary_norm", "decoder.readout_norm"], {}
    for depth in range(config.layers):
        norms += [f"{side}.residuals.{depth}.norm" for side in ("encoder", "decoder")]
        inputs = above if depth else first
        layers[f"decoder.layers.{depth}.rnn"] = (inputs, size)
        if config.separate_weights:
            layers[f"encoder.forwards.{depth}.rnn"] = (size, width)
        if config.bidirectional:
            layers[f"encoder.backwards.{depth}.rnn"] = (size, width)
    for name, (inputs, outputs) in layers.items():
        for part, columns in (("ih", inputs), ("hh", outputs)):
            shapes[f"{name}.weight_{part}_l0"] = (gates * outputs, columns)
            shapes[f"{name}.bias_{part}_l0"] = (gates * outputs,)
    shapes |= {f"{name}.{part}": (size,) for name in norms for part in ("weight", "bias")}
    for part in ("query", "key", "value") if config.attention else ():
        shapes[f"decoder.attention.{part}.weight"] = (size, size)
    for depth in range(config.attending_layers - 1):
        shapes[f"decoder.attention.upper_queries.{depth}.weight"] = (size, size)
    if config.has_pointer:
        shapes["decoder.pointer.query.weight"] = (size, size)
        shapes["decoder.pointer.query.bias"] = (size,)
    return shapes
