"""Stored models as the fields of the structures in kernels/kernels.h."""

from collections.abc import Mapping

import numpy as np

from nmt.config import LanguageModelConfig, ModelConfig, NetworkConfig
from nmt.fast.bindings import Fields, Library
from nmt.ngram.model import NgramModel
from nmt.search.scorers import FLOOR

Weights = Mapping[str, np.ndarray]

_CACHE_LINE = 64


def ngram_fields(model: NgramModel, weight: float) -> Fields:
    levels = [{"count": len(level.keys), **level._asdict()} for level in model.levels]
    numbers = {"weight": weight, "unseen_backoff": model.unseen_backoff, "floor": FLOOR}
    return {"order": len(levels), "levels": levels, **numbers}


class Packer:
    """One network. `lists` are the tokens of its output layers, by their fields' names."""

    def __init__(self, kernels: Library, weights: Weights, lists: Mapping[str, np.ndarray]) -> None:
        self._kernels, self._weights, self._lists = kernels, weights, lists
        self._size = weights["embedding.weight"].shape[1]

    def translator(self, config: ModelConfig) -> Fields:
        weights, layers = self._weights, config.layers
        readout, readout_side = self._halves(weights["decoder.readout.weight"])
        fields = self._recurrent("TRANSLATOR", "decoder.layers", config.cell, layers)
        fields |= {
            "heads": config.heads,
            "reverse_source": config.reverse_source,
            "feed_summary": config.feed_summary,
            "bidirectional": config.bidirectional,
            "attention": config.attending_layers,
            "copying": config.has_pointer,
            "squash": config.readout == "tanh",
            "forwards": self._stack("encoder.forwards", layers)
            if config.separate_weights
            else fields["decoder"],
            "backwards": self._stack("encoder.backwards", layers if config.bidirectional else 0),
            "encoder_norms": self._norms("encoder.residuals", layers),
            "decoder_norms": self._norms("decoder.residuals", layers),
            "summary_norm": self._norm("encoder.summary_norm"),
            "readout_norm": self._norm("decoder.readout_norm"),
            "readout": {"weight": readout, "bias": weights["decoder.readout.bias"]},
            "readout_side": readout_side,
        }
        if config.attention:
            upper = (f"upper_queries.{depth}" for depth in range(config.attending_layers - 1))
            fields["key"], fields["value"], *fields["queries"] = (
                self._matrix(weights[f"decoder.attention.{part}.weight"])
                for part in ("key", "value", "query", *upper)
            )
        if config.has_pointer:
            fields["pointer"] = self._linear("decoder.pointer.query")
        return fields

    def language_model(self, config: LanguageModelConfig, network: NetworkConfig) -> Fields:
        assert network.layers
        fields: Fields = {"readout_norm": self._norm("output_norm")}
        if config.kind == "rnn":
            fields |= self._recurrent("RNN_LM", "layers", network.cell, network.layers)
            return fields | {"decoder_norms": self._norms("residuals", network.layers - 1)}
        return fields | {
            **self._shared("WINDOW_LM", network.layers),
            "window": config.order - 1,
            "feed_forward": [self._linear(f"hidden.{i}") for i in range(network.layers)],
            "readout": self._linear("readout"),
        }

    def _shared(self, kind: str, layers: int) -> Fields:
        table, bias = self._weights["embedding.weight"], self._weights["embedding.bias"]
        outputs = {
            name: {"weight": self._matrix(table[tokens]), "bias": bias[tokens]}
            for name, tokens in self._lists.items()
        }
        sizes = {"kind": getattr(self._kernels.constants, kind), "size": self._size}
        return {**sizes, "layers": layers, "embedding": table, "output_bias": bias, **outputs}

    def _recurrent(self, kind: str, name: str, cell: str, layers: int) -> Fields:
        first_layer = self._weights[f"{name}.0.rnn.weight_ih_l0"][:, : self._size]
        scaled = first_layer.T * np.float32(self._size**0.5)
        return self._shared(kind, layers) | {
            "cell": getattr(self._kernels.constants, cell.upper()),
            "word_gates": self._weights["embedding.weight"] @ scaled,
            "decoder": self._stack(name, layers),
        }

    def _matrix(self, weight: np.ndarray) -> Fields:
        outputs, inputs = weight.shape
        size = self._kernels.call("packed_size", outputs, inputs)
        room = np.zeros(size + _CACHE_LINE // 4, np.uint32)
        panels = room[-room.ctypes.data % _CACHE_LINE // 4 :]
        self._kernels.call("pack", outputs, inputs, np.ascontiguousarray(weight), panels)
        return {"outputs": outputs, "inputs": inputs, "panels": panels}

    def _halves(self, weight: np.ndarray) -> tuple[Fields, Fields]:
        """The columns that read the layer's own input, and those that read its side input."""
        return self._matrix(weight[:, : self._size]), self._matrix(weight[:, self._size :])

    def _linear(self, name: str) -> Fields:
        weight, bias = (self._weights[f"{name}.{part}"] for part in ("weight", "bias"))
        return {"weight": self._matrix(weight), "bias": bias}

    def _norm(self, name: str) -> Fields:
        return {"gain": self._weights[f"{name}.weight"], "bias": self._weights[f"{name}.bias"]}

    def _norms(self, name: str, count: int) -> list[Fields]:
        return [self._norm(f"{name}.{depth}.norm") for depth in range(count)]

    def _stack(self, name: str, count: int) -> list[Fields]:
        return [self._layer(f"{name}.{depth}.rnn") for depth in range(count)]

    def _layer(self, name: str) -> Fields:
        from_input, side = self._halves(self._weights[f"{name}.weight_ih_l0"])
        hidden = self._matrix(self._weights[f"{name}.weight_hh_l0"])
        return {
            "input": {"weight": from_input, "bias": self._weights[f"{name}.bias_ih_l0"]},
            "hidden": {"weight": hidden, "bias": self._weights[f"{name}.bias_hh_l0"]},
            "side": side,
        }
