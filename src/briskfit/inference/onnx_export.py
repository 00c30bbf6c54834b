"""ONNX export, with the preprocessing inside and a check against ONNX Runtime."""

import contextlib
import io
import json
import logging
import warnings

import numpy as np
import torch
from torch import Tensor, nn

from briskfit.data.incoming import Reading
from briskfit.data.pictures import incoming as pictures
from briskfit.errors import RunFailed, missing_extra
from briskfit.inference.ensemble import Ensemble

try:
    import onnx
    import onnxruntime
    import onnxscript  # noqa: F401 (torch exports through it)
    from onnx import helper

    from briskfit.inference import onnx_columns
except ImportError as error:
    raise missing_extra("Export", "onnx") from error

_OPSET = 18
_TOLERANCE = 1e-3
_CHECK_ROWS = 37


def to_onnx(ensemble: Ensemble) -> tuple[bytes, float]:
    """The file's content, and the largest difference from `ensemble` that the check found."""
    schema, random = ensemble.blueprint.schema, np.random.default_rng(0)
    if schema.picture_shape:
        channels, *size = schema.picture_shape
        shape = (_CHECK_ROWS, *size, 3) if channels == 3 else (_CHECK_ROWS, *size)
        pixels = random.integers(0, 256, shape, np.uint8)
        graph = _trace(_FromPixels(ensemble), torch.from_numpy(pixels[:3]), "pixels", _OPSET)
        feed = {"pixels": pixels}
        chunks = pictures.chunks(pixels, schema, Reading())
    else:
        from briskfit.data.tables import incoming as tables

        has_text = not all(column.is_numeric for column in schema.columns)
        opset = onnx_columns.OPSET_FOR_TEXT if has_text else _OPSET
        graph = _trace(ensemble, torch.zeros(3, len(schema.columns)), onnx_columns.ENCODED, opset)
        onnx_columns.add_columns(graph, schema.columns)
        frame, feed = onnx_columns.made_up_rows(ensemble, _CHECK_ROWS, random)
        chunks = tables.chunks(frame, schema, Reading())
    helper.set_model_props(graph, {"classes": json.dumps(schema.classes)})
    onnx.checker.check_model(graph)

    content = graph.SerializeToString()
    session = onnxruntime.InferenceSession(content, providers=["CPUExecutionProvider"])
    expected = ensemble.probabilities(next(chunks).inputs)
    gap = max(
        float(
            np.abs(session.run(None, {k: v[:n] for k, v in feed.items()})[0] - expected[:n]).max()
        )
        for n in (1, _CHECK_ROWS)
    )
    if not gap <= _TOLERANCE:
        raise RunFailed(f"ONNX Runtime's probabilities are off by {gap:.2g}. Nothing was written.")
    return content, gap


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
