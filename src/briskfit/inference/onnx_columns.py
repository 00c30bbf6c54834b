"""A table's columns as the inputs of an ONNX model: what `Encoder` does in Python."""

import math
import unicodedata
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import onnx
import pandas as pd
from onnx import TensorProto, helper, numpy_helper

from briskfit.data.schema import Column
from briskfit.data.tables.cells import MISSING
from briskfit.data.tables.dates import SECONDS_A_DAY
from briskfit.data.tables.levels import TRUTHS, level_of
from briskfit.inference.ensemble import Ensemble

OPSET_FOR_TEXT = 20  # the first that splits and joins strings
_OWN = "briskfit/"  # keeps our names apart from those of the columns
ENCODED = f"{_OWN}encoded"
_END = "\x1f"  # a word that no text holds
_OTHER_SPACES = "\t\r\n\u00a0"
_MOST_WORDS = 50  # that tell two categories apart


@dataclass
class _Nodes:
    made: list[onnx.NodeProto] = field(default_factory=list)

    def add(self, operation: str, *inputs: str, **attributes: Any) -> str:
        output = f"{_OWN}step{len(self.made)}"
        outputs = [output, f"{output}/count"] if operation == "StringSplit" else [output]
        self.made.append(helper.make_node(operation, inputs, outputs, **attributes))
        return output

    def constant(self, value: Any) -> str:
        array = np.array(value, object if isinstance(value, str) else None)
        return self.add("Constant", value=numpy_helper.from_array(array))


def add_columns(model: onnx.ModelProto, columns: list[Column]) -> None:
    """Put one named input a column in front of the encoded matrix."""
    graph, nodes = model.graph, _Nodes()
    reserved = {column.name for column in columns}
    inner = {name for node in graph.node for name in node.output}
    if reserved & (inner | {tensor.name for tensor in graph.initializer}):
        clashes = "probabilities" in reserved
        onnx.compose.add_prefix_graph(
            graph, _OWN, rename_inputs=False, rename_outputs=clashes, inplace=True
        )
    encoded = [(_number if one.is_numeric else _level)(nodes, one) for one in columns]
    upright = nodes.constant(np.array([-1, 1], np.int64))
    parts = [nodes.add("Reshape", value, upright) for value in encoded]
    matrix = helper.make_node("Concat", parts, [graph.input[0].name], axis=1)

    network = list(graph.node)
    del graph.node[:], graph.input[:]
    graph.node.extend([*nodes.made, matrix, *network])
    graph.input.extend(
        helper.make_tensor_value_info(one.name, _input_type(one), ["rows"]) for one in columns
    )
    model.opset_import.append(helper.make_opsetid("ai.onnx.ml", 3))


def _input_type(column: Column) -> int:
    if not column.is_numeric:
        return TensorProto.STRING
    return TensorProto.DOUBLE if column.offset or column.kind == "date" else TensorProto.FLOAT


def _number(nodes: _Nodes, column: Column) -> str:
    value = column.name
    if column.kind == "date":
        value = nodes.add("Div", value, nodes.constant(float(SECONDS_A_DAY)))
    if _input_type(column) == TensorProto.DOUBLE:
        value = nodes.add("Sub", value, nodes.constant(column.offset))
        value = nodes.add("Cast", value, to=TensorProto.FLOAT)
    return nodes.add("Where", nodes.add("IsInf", value), nodes.constant(np.float32("nan")), value)


def _level(nodes: _Nodes, column: Column) -> str:
    """ONNX cannot strip text. It splits it into words, and joins a fixed number of them again."""
    spellings = {
        tuple(filter(None, text.split(" "))): code for text, code in _spellings(column).items()
    }
    count = 1 + min(_MOST_WORDS, max(map(len, spellings), default=0))
    padded = nodes.add("StringConcat", column.name, nodes.constant(f" {_END}" * count))
    words = nodes.add("StringSplit", padded, maxsplit=count)
    text, *later = (nodes.add("Gather", words, nodes.constant(at), axis=1) for at in range(count))
    for word in later:
        text = nodes.add("StringConcat", nodes.add("StringConcat", text, nodes.constant(" ")), word)
    codes = {" ".join([*key, *[_END] * count][:count]): code for key, code in spellings.items()}
    return nodes.add(
        "LabelEncoder",
        text,
        domain="ai.onnx.ml",
        keys_strings=[*codes, ""],
        values_floats=[*map(float, codes.values()), math.nan],
        default_float=math.nan,
    )


def _spellings(column: Column) -> dict[str, int]:
    """ONNX changes case only by the machine's locale, so all that `level_of` takes are listed."""
    words = [*column.codes, *sorted(MISSING), *(TRUTHS if column.kind == "boolean" else ())]
    cases = (str, str.lower, str.upper, str.title, str.capitalize, _in_full_width)
    cased = {
        unicodedata.normalize(form, case(word)): None
        for word in words
        for case in cases
        for form in ("NFC", "NFD")
    } | dict.fromkeys(words)
    ends = ("", ".", ".0", ",0", ".00", *_OTHER_SPACES)
    texts = [text + end for text in cased for end in ends]
    texts += [space + text for text in cased for space in _OTHER_SPACES]
    return {text: code for text in texts if (code := level_of(column, text)) is not None}


def _in_full_width(text: str) -> str:
    return text.translate({code: code + 0xFEE0 for code in range(ord("!"), ord("~") + 1)})


def made_up_rows(
    ensemble: Ensemble, rows: int, random: np.random.Generator
) -> tuple[pd.DataFrame, dict[str, np.ndarray]]:
    """Rows like the training's, with gaps: as a DataFrame, and as the inputs of the ONNX model."""
    fitted: Any = ensemble.members[0].preprocessing
    centres = iter(zip(fitted.median[0].tolist(), fitted.scale[0].tolist(), strict=True))
    frame, feed = {}, {}
    for column in ensemble.blueprint.schema.columns:
        values: Any
        if column.is_numeric:
            median, scale = next(centres)
            values = column.offset + median + random.normal(size=rows) / (scale or 1)
            values = values.round() if column.kind == "time" else values
            values[random.random(rows) < 0.1] = np.nan
            values = values.astype(helper.tensor_dtype_to_np_dtype(_input_type(column)))
        else:
            texts = ["", *_spellings(column)]
            padded = [" " * (row % 3) + texts[random.integers(len(texts))] for row in range(rows)]
            values = np.array(padded, object)
        frame[column.name] = feed[column.name] = values
        if column.kind == "date":
            feed[column.name] = (values * SECONDS_A_DAY).round()
            frame[column.name] = pd.to_datetime(feed[column.name], unit="s")
        elif column.kind == "time":
            frame[column.name] = pd.to_timedelta(values.astype(np.float64), unit="s")
    return pd.DataFrame(frame), feed
