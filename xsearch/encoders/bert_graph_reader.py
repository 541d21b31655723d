"""Read the weights of a BERT encoder from an ONNX graph that `bert_graph` wrote, so that torch can run them."""

from collections.abc import Iterator
from typing import Any

import numpy as np
from onnx import helper, load_from_string, numpy_helper

from xsearch.encoders.bert_graph import GRAPH_PRODUCER_NAME, Bert
from xsearch.encoders.transformer import PROMPT_INPUT
from xsearch.util.arrays import Floats

# The linear layers and the normalizations of one encoder layer, in the order in which a graph applies them.
LINEAR_NAMES = (
    "attention.self.query",
    "attention.self.key",
    "attention.self.value",
    "attention.output.dense",
    "intermediate.dense",
    "output.dense",
)
NORMALIZATION_NAMES = ("attention.output.LayerNorm", "output.LayerNorm")


def read_graph(model: bytes) -> Bert | None:
    """Return the dequantized weights of a graph that `bert_graph` wrote, or None for any other graph."""
    parsed = load_from_string(model)
    return _GraphReader(parsed.graph).read_bert() if parsed.producer_name == GRAPH_PRODUCER_NAME else None


def has_prompt_input(model: bytes) -> bool:
    """Return whether the graph `model`, from any exporter, excludes prompts from pooling."""
    return any(graph_input.name == PROMPT_INPUT for graph_input in load_from_string(model).graph.input)


class _GraphReader:
    """Nodes and constants have no meaningful names, so they are identified by their order in the graph."""

    def __init__(self, graph: Any) -> None:
        self._nodes = list(graph.node)
        self._producers = {node.output[0]: node for node in graph.node}
        self._constants = {tensor.name: numpy_helper.to_array(tensor) for tensor in graph.initializer}

    def read_bert(self) -> Bert:
        attentions = self._find_nodes("Attention")
        normalizations = self._find_nodes("LayerNormalization")
        prefixes = [f"encoder.layer.{layer}." for layer in range(len(attentions))]
        linear_names = [prefix + name for prefix in prefixes for name in LINEAR_NAMES]
        layer_normalization_names = [prefix + name for prefix in prefixes for name in NORMALIZATION_NAMES]

        weights = self._read_embeddings()
        for name, (weight, bias) in zip(linear_names, self._read_linear_layers(), strict=True):
            weights[f"{name}.weight"], weights[f"{name}.bias"] = weight, bias
        for name, node in zip(["embeddings.LayerNorm", *layer_normalization_names], normalizations, strict=True):
            weights[f"{name}.weight"], weights[f"{name}.bias"] = self._get_constant_inputs(node)

        head_count = helper.get_node_attr_value(attentions[0], "q_num_heads")
        epsilon = helper.get_node_attr_value(normalizations[0], "epsilon")
        pooling = "mean" if self._find_nodes("ReduceMean") else "cls"
        return Bert(weights, len(attentions), head_count, epsilon, pooling)

    def _read_embeddings(self) -> dict[str, Floats]:
        tables = [self._constants[node.input[0]] for node in self._find_nodes("Gather") if node.input[1] == "ids"]
        # An int8 graph has a second table, with each row's scale.
        words = tables[0] * tables[1] if len(tables) == 2 else tables[0]
        positions = self._constants[self._find_nodes("Slice")[0].input[0]]
        return {
            "embeddings.word_embeddings.weight": words,
            "embeddings.position_embeddings.weight": positions,
            # The graph's position table already includes the token type's embedding.
            "embeddings.token_type_embeddings.weight": np.zeros_like(positions[:1]),
        }

    def _read_linear_layers(self) -> Iterator[tuple[Floats, Floats]]:
        """Yield each layer's weight, of shape (outputs, inputs), and its bias."""
        for position, node in enumerate(self._nodes):
            if node.op_type == "MatMul":
                (weight,) = self._get_constant_inputs(node)
                (bias,) = self._get_constant_inputs(self._nodes[position + 1])
                yield weight.T.copy(), bias
            elif node.op_type == "MatMulIntegerToFloat":
                codes, _, weight_scales, _, bias = self._get_constant_inputs(node)
                weight = (codes * weight_scales).T.copy()
                quantizer = self._producers[node.input[0]]
                input_node = self._producers[quantizer.input[0]]
                if input_node.op_type == "Mul":  # SmoothQuant's scaling of the input channels
                    weight *= self._get_constant_inputs(input_node)[0]
                yield weight, bias

    def _find_nodes(self, op_type: str) -> list[Any]:
        return [node for node in self._nodes if node.op_type == op_type]

    def _get_constant_inputs(self, node: Any) -> list[Any]:
        return [self._constants[name] for name in node.input if name in self._constants]
