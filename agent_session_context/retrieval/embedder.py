"""The embedding model of the `semantic` extra. Its packages are imported only when it is loaded."""

import os
from collections.abc import Sequence
from functools import lru_cache
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.model.errors import AgentContextError, missing_extra
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.system.environment import Environment
from agent_session_context.system.files import make_folder

if TYPE_CHECKING:
    from numpy import float32
    from numpy.typing import NDArray

MODEL_VARIABLE = "AGENT_CONTEXT_MODEL_DIR"
DIMENSIONS = 384
_STORED_AS = "<f2"
_VECTOR_BYTES = 2 * DIMENSIONS
_REPOSITORY = "Xenova/all-MiniLM-L6-v2"
_WEIGHTS = "onnx/model_quantized.onnx"
_TOKENIZER = "tokenizer.json"
_PACKAGES = ("numpy", "onnxruntime", "tokenizers")
# Each library reads these from the process's environment, once, as it is imported.
_RUNTIME_SWITCHES = {"ORT_DISABLE_TELEMETRY": "1"}
# Xet is an optional downloader, which keeps logs and a cache of its own in the user's home.
_DOWNLOAD_SWITCHES = {"HF_HUB_DISABLE_TELEMETRY": "1", "HF_HUB_DISABLE_XET": "1"}
_CHUNK_TOKENS = 254  # the model was trained on 256, with its two markers
_MOST_CHUNKS = 8
_LONGEST_TEXT = 8 * _CHUNK_TOKENS * _MOST_CHUNKS


class ModelUnavailable(AgentContextError):
    """The embedding model cannot be downloaded or loaded."""


class Embedder:
    """Turns texts into unit vectors, whose dot product is their cosine similarity."""

    def __init__(self, folder: Path, name: str) -> None:
        self.name = name
        """Vectors can be compared only if they come from models of the same name."""
        os.environ.update(_RUNTIME_SWITCHES)
        try:
            onnxruntime = import_module("onnxruntime")
            tokenizers = import_module("tokenizers")
            onnxruntime.disable_telemetry_events()  # tracing on Windows ignores the variable
            self._tokenizer = tokenizers.Tokenizer.from_file(str(folder / _TOKENIZER)).compile()
            self._model = onnxruntime.InferenceSession(
                str(folder / _WEIGHTS), providers=["CPUExecutionProvider"]
            )
            width = self.embed("").shape[1]
        except Exception as error:  # neither library has a base class for its errors
            raise _unusable(folder, error) from error
        if width != DIMENSIONS:
            raise _unusable(folder, f"it is not {_REPOSITORY}")

    def embed(self, text: str) -> "NDArray[float32]":
        """One row for each chunk of the text's start. A text scores as its most similar chunk."""
        import numpy

        storable = text[:_LONGEST_TEXT].encode(errors="replace").decode()
        opening, *ids, closing = self._tokenizer.encode(storable, padding=None, truncation=None).ids
        rows = []
        for start in range(0, len(ids) or 1, _CHUNK_TOKENS)[:_MOST_CHUNKS]:
            chunk = numpy.array([[opening, *ids[start : start + _CHUNK_TOKENS], closing]], "int64")
            inputs = {
                "input_ids": chunk,
                "attention_mask": numpy.ones_like(chunk),
                "token_type_ids": numpy.zeros_like(chunk),
            }
            mean = self._model.run(None, inputs)[0][0].mean(axis=0)
            rows.append(mean / numpy.linalg.norm(mean))
        return numpy.array(rows, numpy.float32)


def packed(vectors: "NDArray[float32]") -> bytes:
    """The stored form of one text's vectors. Memory keeps these, so it never changes."""
    return vectors.astype(_STORED_AS).tobytes()


def closeness(stored: Sequence[bytes], query: "NDArray[float32]") -> list[float]:
    """For each text's packed vectors, the cosine between the query and the closest of them."""
    import numpy

    if not stored:
        return []
    vectors = numpy.frombuffer(b"".join(stored), _STORED_AS).reshape(-1, DIMENSIONS)
    starts = numpy.cumsum([0, *(len(blob) // _VECTOR_BYTES for blob in stored[:-1])])
    return list(numpy.maximum.reduceat(vectors.astype(numpy.float32) @ query, starts).tolist())


def model_folder(env: Environment) -> Path:
    """Where the model is, or would be."""
    if chosen := env.variable(MODEL_VARIABLE):
        return env.cwd / os.path.expanduser(chosen)
    return env.cache_dir / "models" / _REPOSITORY.partition("/")[2]


def load_embedder(env: Environment) -> Embedder | None:
    """The model, or None if nobody has asked for one. It never uses the network.

    Raises ModelUnavailable if one was asked for but cannot be loaded.
    """
    folder = model_folder(env)
    if missing := [name for name in (_WEIGHTS, _TOKENIZER) if not os.path.isfile(folder / name)]:
        if env.variable(MODEL_VARIABLE):
            raise _unusable(folder, f"it has no {missing[0]}")
        return None
    _require(*_PACKAGES)
    return _loaded(folder, f"{_REPOSITORY}/{os.path.getsize(folder / _WEIGHTS)}")


def download_model(env: Environment) -> None:
    """Fetch the model from Hugging Face. Raises ModelUnavailable or DataUnwritable."""
    _require(*_PACKAGES, "huggingface_hub")
    os.environ.update(_DOWNLOAD_SWITCHES)
    from huggingface_hub import hf_hub_download

    folder = model_folder(env)
    check_data_path(folder, env)
    make_folder(folder)
    try:
        for name in (_TOKENIZER, _WEIGHTS):
            hf_hub_download(_REPOSITORY, name, local_dir=folder, token=False, force_download=True)
    except Exception as error:  # its errors are those of whichever HTTP library it uses
        raise ModelUnavailable(
            f"cannot download {_REPOSITORY} from huggingface.co ({error}); try again, or put its "
            f"{_TOKENIZER} and {_WEIGHTS} in a folder and name that in {MODEL_VARIABLE}"
        ) from error


@lru_cache(maxsize=1)
def _loaded(folder: Path, name: str) -> Embedder:
    return Embedder(folder, name)


def _require(*packages: str) -> None:
    if not all(map(find_spec, packages)):
        raise ModelUnavailable(missing_extra("search by meaning", "semantic"))


def _unusable(folder: Path, cause: object) -> ModelUnavailable:
    return ModelUnavailable(
        f"cannot load the model in {folder}: {cause}; `index --download-model` fetches it"
    )
