"""A translator's weights as the fields of the structures in kernels/kernels.h."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from nmt.config import ModelConfig
from nmt.fast.native import Library

Fields = dict[str, Any]


class Packer:
    def __init__(
        self, config: ModelConfig, weights: Mapping[str, np.ndarray], kernels: Library
    ) -> None:
        self._config, self._weights, self._constants = config, weights, kernels.constants
        self._size = weights["embedding.weight"].shape[1]

    def network(self) -> Fields:
        """A Model, without its shortlists."""
        config, weights, size = self._config, self._weights, self._size
        table = weights["embedding.weight"] * np.float32(size**0.5)
        first_layer = weights["decoder.layers.0.rnn.weight_ih_l0"]
        readout, readout_side = self._halves(weights["decoder.readout.weight"])
        decoder = self._stack("decoder.layers")
        fields = {
            "gates": getattr(self._constants, config.cell.upper()),
            "size": size,
            "layers": config.layers,
            "heads": config.heads,
            "vocabulary": len(table),
            "reverse_source": config.reverse_source,
            "feed_summary": config.feed_summary,
            "bidirectional": config.bidirectional,
            "attention": config.attention,
            "embedding": table,
            "word_gates": table @ first_layer[:, :size].T,
            "forwards": self._stack("encoder.forwards") if config.separate_weights else decoder,
            "backwards": self._stack("encoder.backwards") if config.bidirectional else None,
            "decoder": decoder,
            "encoder_norms": self._residual_norms("encoder"),
            "decoder_norms": self._residual_norms("decoder"),
            "summary_norm": self._norm("encoder.summary_norm"),
            "readout_norm": self._norm("decoder.readout_norm"),
            "readout": readout,
            "readout_side": readout_side,
            "readout_bias": weights["decoder.readout.bias"],
            "output": self._matrix(weights["embedding.weight"], panels=False),
            "output_bias": weights["embedding.bias"],
        }
        for part in ("query", "key", "value") if config.attention else ():
            fields[part] = self._matrix(weights[f"decoder.attention.{part}.weight"])
        return fields

    def shortlist(self, listed: np.ndarray) -> Fields:
        """`listed` is true for each token that is on it."""
        tokens = np.flatnonzero(listed)
        places = np.where(listed, np.cumsum(listed) - 1, self._constants.UNLISTED)
        return {
            "tokens": tokens.astype(np.int32),
            "places": places.astype(np.int32),
            "bias": self._weights["embedding.bias"][tokens],
            "output": self._matrix(self._weights["embedding.weight"][tokens]),
        }

    def _matrix(self, weight: np.ndarray, panels: bool = True) -> Fields:
        (outputs, inputs), panel = weight.shape, self._constants.PANEL
        padded = np.pad(weight, ((0, -outputs % panel), (0, -inputs % 4)))
        scales = np.abs(padded).max(1, initial=1e-20) / np.float32(63)
        values = np.rint(padded / scales[:, None]).astype(np.int8)
        offsets = 128 * values.sum(1, dtype=np.int32)
        if panels and values.size:  # Four weights move together, as one 32-bit word.
            words = values.view(np.int32).reshape(len(values) // panel, panel, -1)
            values = np.ascontiguousarray(words.swapaxes(1, 2)).view(np.int8)
        arrays = {"weights": values, "scales": scales, "offsets": offsets}
        return {"outputs": outputs, "inputs": inputs, **arrays}

    def _halves(self, weight: np.ndarray) -> tuple[Fields, Fields]:
        """The columns that read the layer's own input, and those that read its side input."""
        return self._matrix(weight[:, : self._size]), self._matrix(weight[:, self._size :])

    def _norm(self, name: str) -> Fields:
        return {"gain": self._weights[f"{name}.weight"], "bias": self._weights[f"{name}.bias"]}

    def _residual_norms(self, side: str) -> list[Fields]:
        return [self._norm(f"{side}.residuals.{i}.norm") for i in range(self._config.layers)]

    def _stack(self, name: str) -> list[Fields]:
        return [self._layer(f"{name}.{depth}.rnn") for depth in range(self._config.layers)]

    def _layer(self, name: str) -> Fields:
        own, side = self._halves(self._weights[f"{name}.weight_ih_l0"])
        return {
            "input": own,
            "side": side,
            "hidden": self._matrix(self._weights[f"{name}.weight_hh_l0"]),
            "input_bias": self._weights[f"{name}.bias_ih_l0"],
            "hidden_bias": self._weights[f"{name}.bias_hh_l0"],
        }
