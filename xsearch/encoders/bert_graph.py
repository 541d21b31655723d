"""Write a BERT encoder's weights as an ONNX graph, in float32 or with calibrated int8 quantization."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from onnx import TensorProto, helper, numpy_helper

from xsearch.encoders.transformer import create_onnx_session
from xsearch.util.arrays import Floats, Ints

# Part of the compile cache's key. Increment it with any change to the graph or the tokenizer that a model compiles to.
GRAPH_VERSION = 2
# The `producer_name` that distinguishes these graphs from those that torch exports.
GRAPH_PRODUCER_NAME = "xsearch"

IR_VERSION = 10
OPSET_VERSION = 23
# The operator domain of ONNX Runtime's contrib operators.
CONTRIB_DOMAIN = "com.microsoft"
CONTRIB_OPSET_VERSION = 1

# Without VNNI, x86 adds pairs of products in 16 bits. Seven-bit weights cannot overflow these sums.
MAX_WEIGHT_CODE = 63
MAX_EMBEDDING_CODE = 127  # int8
MAX_ACTIVATION_CODE = 255  # uint8
# The fraction of each input channel's range that SmoothQuant moves from the activations into the weights.
SMOOTHQUANT_ALPHA = 0.7
# Lower bounds that keep quantization scales and smoothing factors finite and above zero.
MIN_QUANTIZATION_RANGE = 1e-9
MIN_ACTIVATION_MAGNITUDE = 1e-3
MIN_WEIGHT_MAGNITUDE = 1e-6
MIN_ACTIVATION_UPPER_BOUND = 1e-6


@dataclass(frozen=True)
class Bert:
    """A BERT encoder. The keys of `weights` are the parameter names of transformers' `BertModel`."""

    weights: dict[str, Floats]
    layer_count: int
    head_count: int
    epsilon: float  # of the layer normalizations
    pooling: str  # "mean" or "cls"


@dataclass(frozen=True)
class _ActivationRange:
    """The minimum and maximum of each input channel of one linear layer over the calibration texts."""

    minimum: Floats
    maximum: Floats

    def merge(self, other: "_ActivationRange") -> "_ActivationRange":
        return _ActivationRange(np.minimum(self.minimum, other.minimum), np.maximum(self.maximum, other.maximum))


def build_float_graph(bert: Bert) -> bytes:
    """Return a serialized float32 graph that maps `ids` of shape (texts, tokens) to `pooled` vectors."""
    return _GraphBuilder(bert, activation_ranges=None).serialize()


def build_int8_graph(bert: Bert, calibration_token_ids: list[list[int]]) -> bytes:
    """Return a serialized int8 graph with the same input and output as the float32 graph.

    The activation scales are computed once from `calibration_token_ids`, which has one list per text, so a text's
    vector never depends on the other texts in its batch.
    """
    return _GraphBuilder(bert, _measure_activation_ranges(bert, calibration_token_ids)).serialize()


def _measure_activation_ranges(bert: Bert, calibration_token_ids: list[list[int]]) -> list[_ActivationRange]:
    """Run the float32 graph on each text, and return one range per entry of `_GraphBuilder.linear_input_names`."""
    builder = _GraphBuilder(bert, activation_ranges=None)
    # Operator fusions can change rounding, and with it the int8 graph's scales and checksum.
    session = create_onnx_session(builder.serialize(*builder.linear_input_names), optimize_graph=False)
    ranges: list[_ActivationRange] = []
    for token_ids in calibration_token_ids:
        activations = session.run(builder.linear_input_names, {"ids": np.array([token_ids])})
        text_ranges = [_ActivationRange(batch[0].min(axis=0), batch[0].max(axis=0)) for batch in activations]
        if ranges:
            ranges = [previous.merge(current) for previous, current in zip(ranges, text_ranges, strict=True)]
        else:
            ranges = text_ranges
    return ranges


class _GraphBuilder:
    """Builds an int8 graph from `activation_ranges`, or a float32 graph if that is None.

    The `_add_*` methods append nodes. They take and return tensors by their names in the graph.
    `bert_graph_reader` depends on the order of the nodes.
    """

    def __init__(self, bert: Bert, activation_ranges: list[_ActivationRange] | None) -> None:
        self.linear_input_names: list[str] = []
        self._bert = bert
        self._activation_ranges = activation_ranges
        self._nodes: list[Any] = []
        self._constants: list[Any] = []

        states = self._add_embeddings()
        for layer in range(bert.layer_count):
            states = self._add_encoder_layer(states, f"encoder.layer.{layer}.")
        self._nodes.append(helper.make_node("Identity", [self._add_pooling(states)], ["pooled"]))

    def serialize(self, *extra_output_names: str) -> bytes:
        inputs = [helper.make_tensor_value_info("ids", TensorProto.INT64, ["texts", "tokens"])]
        output_names = ("pooled", *extra_output_names)
        outputs = [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in output_names]
        graph = helper.make_graph(self._nodes, "teacher", inputs, outputs, self._constants)
        opsets = [helper.make_opsetid("", OPSET_VERSION), helper.make_opsetid(CONTRIB_DOMAIN, CONTRIB_OPSET_VERSION)]
        model = helper.make_model(graph, opset_imports=opsets, ir_version=IR_VERSION, producer_name=GRAPH_PRODUCER_NAME)
        return model.SerializeToString()

    def _add_node(self, op_type: str, *inputs: Any, **attributes: Any) -> str:
        """Append a node and return its output's name. Each input is a tensor's name or a constant array."""
        input_names = [value if isinstance(value, str) else self._add_constant(value) for value in inputs]
        output_name = f"n{len(self._nodes)}"
        self._nodes.append(helper.make_node(op_type, input_names, [output_name], **attributes))
        return output_name

    def _add_constant(self, value: Any) -> str:
        name = f"c{len(self._constants)}"
        self._constants.append(numpy_helper.from_array(np.asarray(value), name))
        return name

    def _add_embeddings(self) -> str:
        weights = self._bert.weights
        words = self._add_word_lookup(weights["embeddings.word_embeddings.weight"])
        # Every token has type 0, so that type's embedding is added to the position table in advance.
        token_type = weights["embeddings.token_type_embeddings.weight"][0]
        position_table = weights["embeddings.position_embeddings.weight"] + token_type
        token_count = self._add_node("Shape", "ids", start=1)
        positions = self._add_node("Slice", position_table, np.array([0]), token_count)
        return self._add_normalized_sum(words, positions, "embeddings.")

    def _add_word_lookup(self, table: Floats) -> str:
        """Look up `ids` in `table`. An int8 graph stores the table with one scale per row."""
        if self._activation_ranges is None:
            return self._add_node("Gather", table, "ids")
        scales = np.maximum(np.abs(table).max(axis=1, keepdims=True), MIN_QUANTIZATION_RANGE) / MAX_EMBEDDING_CODE
        codes = self._add_node("Gather", np.round(table / scales).astype(np.int8), "ids")
        float_codes = self._add_node("Cast", codes, to=TensorProto.FLOAT)
        token_scales = self._add_node("Gather", scales, "ids")
        return self._add_node("Mul", float_codes, token_scales)

    def _add_encoder_layer(self, states: str, prefix: str) -> str:
        head_count = self._bert.head_count
        projection_prefixes = [f"{prefix}attention.self.{name}." for name in ("query", "key", "value")]
        query, key, value = self._add_linear_layers(states, *projection_prefixes)
        attended = self._add_node("Attention", query, key, value, q_num_heads=head_count, kv_num_heads=head_count)
        (attention_output,) = self._add_linear_layers(attended, prefix + "attention.output.dense.", use_smoothing=False)
        states = self._add_normalized_sum(states, attention_output, prefix + "attention.output.")

        (intermediate,) = self._add_linear_layers(states, prefix + "intermediate.dense.")
        activated = self._add_node("Gelu", intermediate, domain=CONTRIB_DOMAIN)
        (output,) = self._add_linear_layers(activated, prefix + "output.dense.")
        return self._add_normalized_sum(states, output, prefix + "output.")

    def _add_pooling(self, states: str) -> str:
        if self._bert.pooling == "cls":
            return self._add_node("Gather", states, np.array(0), axis=1)
        return self._add_node("ReduceMean", states, np.array([1]), keepdims=0)

    def _add_normalized_sum(self, left: str, right: str, prefix: str) -> str:
        """Append the layer normalization of `left + right`."""
        weight, bias = self._get_parameters(prefix + "LayerNorm.")
        total = self._add_node("Add", left, right)
        return self._add_node("LayerNormalization", total, weight, bias, epsilon=self._bert.epsilon)

    def _add_linear_layers(self, states: str, *prefixes: str, use_smoothing: bool = True) -> list[str]:
        """Apply the linear layer of each of `prefixes` to `states`, and return one output per layer."""
        input_index = len(self.linear_input_names)
        self.linear_input_names.append(states)
        layers = [self._get_parameters(prefix) for prefix in prefixes]
        if self._activation_ranges is None:
            return [self._add_float_linear_layer(states, weight, bias) for weight, bias in layers]
        return self._add_int8_linear_layers(states, layers, self._activation_ranges[input_index], use_smoothing)

    def _add_float_linear_layer(self, states: str, weight: Floats, bias: Floats) -> str:
        product = self._add_node("MatMul", states, weight.T.copy())
        return self._add_node("Add", product, bias)

    def _add_int8_linear_layers(
        self, states: str, layers: list[tuple[Floats, Floats]], input_range: _ActivationRange, use_smoothing: bool
    ) -> list[str]:
        """Quantize `states` once, and apply each (weight, bias) pair of `layers` to the result."""
        if use_smoothing:
            smoothing_factors = _compute_smoothing_factors(input_range, [weight for weight, _ in layers])
            states = self._add_node("Mul", states, 1 / smoothing_factors)
        else:
            smoothing_factors = np.ones_like(input_range.maximum)
        input_scale, zero_point = _compute_input_quantization(input_range, smoothing_factors)
        input_codes = self._add_node("QuantizeLinear", states, input_scale, zero_point)

        outputs = []
        for weight, bias in layers:
            weight_codes, weight_scales = _quantize_columns((weight * smoothing_factors).T)
            # The empty name omits the weights' zero point, because their quantization is symmetric.
            inputs = (input_codes, weight_codes, input_scale, weight_scales, zero_point, "", bias)
            outputs.append(self._add_node("MatMulIntegerToFloat", *inputs, domain=CONTRIB_DOMAIN))
        return outputs

    def _get_parameters(self, prefix: str) -> tuple[Floats, Floats]:
        return self._bert.weights[prefix + "weight"], self._bert.weights[prefix + "bias"]


def _compute_smoothing_factors(input_range: _ActivationRange, weights: list[Floats]) -> Floats:
    """Return SmoothQuant's factor for each input channel, which divides the activations and multiplies `weights`."""
    activation_magnitudes = np.maximum(np.maximum(-input_range.minimum, input_range.maximum), MIN_ACTIVATION_MAGNITUDE)
    weight_magnitudes = np.maximum(np.abs(np.concatenate(weights)).max(axis=0), MIN_WEIGHT_MAGNITUDE)
    return activation_magnitudes**SMOOTHQUANT_ALPHA / weight_magnitudes ** (1 - SMOOTHQUANT_ALPHA)


def _compute_input_quantization(
    input_range: _ActivationRange, smoothing_factors: Floats
) -> tuple[np.float32, np.uint8]:
    """Return the scale and zero point that map the smoothed `input_range`, extended to include zero, to uint8."""
    lower_bound = min(float((input_range.minimum / smoothing_factors).min()), 0)
    upper_bound = max(float((input_range.maximum / smoothing_factors).max()), MIN_ACTIVATION_UPPER_BOUND)
    scale = np.float32((upper_bound - lower_bound) / MAX_ACTIVATION_CODE)
    return scale, np.uint8(round(-lower_bound / scale))


def _quantize_columns(weight: Floats) -> tuple[Ints, Floats]:
    """Return the int8 codes of `weight`, of shape (inputs, outputs), and one scale per output."""
    scales = np.maximum(np.abs(weight).max(axis=0), MIN_QUANTIZATION_RANGE) / MAX_WEIGHT_CODE
    return np.round(weight / scales).astype(np.int8, order="C"), scales
