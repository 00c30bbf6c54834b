"""ONNX export, with the preprocessing inside and a check against ONNX Runtime."""

import contextlib
import io
import json
import logging
import warnings
from importlib import metadata
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from briskfit.data.incoming import Reading
from briskfit.data.pictures import ground
from briskfit.errors import RunFailed, missing_extra
from briskfit.inference.ensemble import Ensemble
from briskfit.inference.stacked import Stacked, can_stack

try:
    import onnx
    import onnxruntime
    import onnxscript  # noqa: F401 (torch exports through it)
    from onnx import TensorProto, helper, numpy_helper

    from briskfit.inference import onnx_columns
except ImportError as error:
    raise missing_extra("Export", "onnx") from error

_OPSET = 18
_TOLERANCE = 1e-3
_CHECK_ROWS = 37


def to_onnx(ensemble: Ensemble) -> tuple[bytes, float]:
    """The file's content, and the largest difference from `ensemble` that the check found."""
    about = ensemble.blueprint
    kind = _arrays if about.array_shape else _pictures if about.schema.picture_shape else _table
    graph, feed, inputs = kind(ensemble, np.random.default_rng(0))
    if about.decision:
        _add_prediction(graph, about.decision)
    graph.producer_name, graph.producer_version = "briskfit", metadata.version("briskfit")
    look = about.schema.look
    props: dict[str, Any] = {"classes": about.schema.classes, "decision": about.decision}
    props |= {} if look.white is None else {"black": look.black, "white": look.white}
    props |= {"cuts": True, "resampling": look.resampling} if look.cuts else {}
    helper.set_model_props(graph, {k: json.dumps(v) for k, v in props.items() if v is not None})
    onnx.checker.check_model(graph)

    content = graph.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    expected = ensemble.probabilities(inputs)
    gap = max(
        float(
            np.abs(session.run(None, {k: v[:n] for k, v in feed.items()})[0] - expected[:n]).max()
        )
        for n in (1, _CHECK_ROWS)
    )
    if not gap <= _TOLERANCE:
        raise RunFailed(f"ONNX Runtime's probabilities are off by {gap:.2g}. Nothing was written.")
    return content, gap


class _Traced(NamedTuple):
    """A graph, and made-up rows to check it on: as it takes them, and as the ensemble does."""

    graph: onnx.ModelProto
    feed: dict[str, np.ndarray]
    inputs: np.ndarray


def _arrays(ensemble: Ensemble, random: np.random.Generator) -> _Traced:
    shape = (_CHECK_ROWS, *(ensemble.blueprint.array_shape or ()))
    inputs = random.random(shape, np.float32)
    graph = _trace(ensemble, torch.from_numpy(inputs[:3]), "inputs", _OPSET)
    return _Traced(graph, {"inputs": inputs}, inputs)


def _pictures(ensemble: Ensemble, random: np.random.Generator) -> _Traced:
    schema = ensemble.blueprint.schema
    assert schema.picture_shape
    inputs = random.integers(0, 256, (_CHECK_ROWS, *schema.picture_shape), np.uint8)
    pixels = (inputs[:, 0] if inputs.shape[1] == 1 else inputs.transpose(0, 2, 3, 1)).copy()
    graph = _trace(_FromPixels(ensemble), torch.from_numpy(pixels[:3]), "pixels", _OPSET)
    ground.turn(inputs, schema.look)
    return _Traced(graph, {"pixels": pixels}, inputs)


def _table(ensemble: Ensemble, random: np.random.Generator) -> _Traced:
    from briskfit.data.tables import incoming

    schema = ensemble.blueprint.schema
    has_text = not all(column.is_numeric for column in schema.columns)
    opset = onnx_columns.OPSET_FOR_TEXT if has_text else _OPSET
    whole = Stacked(ensemble) if can_stack(ensemble) else ensemble
    graph = _trace(whole, torch.zeros(3, len(schema.columns)), onnx_columns.ENCODED, opset)
    onnx_columns.add_columns(graph, schema.columns)
    frame, feed = onnx_columns.made_up_rows(ensemble, _CHECK_ROWS, random)
    return _Traced(graph, feed, next(incoming.chunks(frame, schema, Reading())).inputs)


def _add_prediction(model: onnx.ModelProto, weights: list[float]) -> None:
    """A second output: the position of the class that the decision rule gives."""
    graph = model.graph
    exact, factors, weighted = (f"briskfit/rule/{step}" for step in range(3))
    is_taken = any(one.name == "prediction" for one in graph.input)
    name = "briskfit/prediction" if is_taken else "prediction"
    graph.initializer.append(numpy_helper.from_array(np.array(weights), factors))
    graph.node.extend(
        [
            helper.make_node("Cast", [graph.output[0].name], [exact], to=TensorProto.DOUBLE),
            helper.make_node("Mul", [exact, factors], [weighted]),
            helper.make_node("ArgMax", [weighted], [name], axis=1, keepdims=0),
        ]
    )
    graph.output.append(helper.make_tensor_value_info(name, TensorProto.INT64, ["rows"]))


class _FromPixels(nn.Module):
    def __init__(self, ensemble: Ensemble) -> None:
        super().__init__()
        self.ensemble = ensemble

    def forward(self, pixels: Tensor) -> Tensor:
        pixels = pixels.float()
        return self.ensemble(pixels[:, None] if pixels.ndim == 3 else pixels.permute(0, 3, 1, 2))


def _trace(module: nn.Module, example: Tensor, name: str, opset: int) -> onnx.ModelProto:
    disabled = logging.root.manager.disable
    logging.disable(logging.WARNING)
    try:
        with warnings.catch_warnings(), contextlib.redirect_stdout(io.StringIO()):
            warnings.simplefilter("ignore")
            program = torch.onnx.export(
                module.eval(),
                (example,),
                input_names=[name],
                output_names=["probabilities"],
                dynamic_shapes=({0: torch.export.Dim("rows")},),
                opset_version=opset,
                dynamo=True,
            )
    except torch.onnx.OnnxExporterError as error:
        raise RunFailed(f"PyTorch cannot export this model: {error.__cause__ or error}") from error
    finally:
        logging.disable(disabled)
    assert program is not None
    proto = program.model_proto
    for node in proto.graph.node:
        del node.metadata_props[:]  # stack traces, with this machine's paths
    return proto
