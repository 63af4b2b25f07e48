"""A model on a device, with NumPy arrays in and out."""

from ctypes import POINTER, c_double, c_size_t, c_uint32, c_void_p
from typing import TYPE_CHECKING, Literal, NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from tfvk import _structs as c
from tfvk._batch import Batch, Extras, id_array
from tfvk._block import with_keys
from tfvk._call import LISTENER, Call, Listener
from tfvk._errors import InputError
from tfvk._handle import Handle
from tfvk._library import Path, bridge, c_text, library, take_bytes, text_of, unsigned
from tfvk._loader import BlockLike, Loader
from tfvk._settings import settings_from
from tfvk._weights import Floats, Tensors, Weights, c_floats

if TYPE_CHECKING:
    from typing_extensions import Self, Unpack


ADAMW = c.tfvk_adamw.in_dll(bridge, "tfvk_python_adamw_defaults")


class Step(NamedTuple):
    loss: float
    """The mean over the targets, before the update."""
    gradient_norm: float
    skipped: bool
    """In f16: the gradients overflowed, so the weights are as they were."""
    aux_loss: float
    """What the block added to the loss, which `loss` leaves out."""


class Model:
    """A fresh model of a block, or the model in a checkpoint or a Hugging Face folder.

    Further keywords are settings or the block's options, such as `layers=2`. A `frozen` model takes
    a quarter of the memory and cannot train; in 16 bits it keeps only rounded weights. Ids are
    [rows, length], or [length] for one row. A negative target adds nothing to the loss.
    """

    def __init__(
        self,
        block: BlockLike | None = None,
        *,
        preset: str | None = None,
        checkpoint: Path | None = None,
        tokenizer: Path | None = None,
        seed: int = 0,
        frozen: bool = False,
        device: int | str | None = None,
        precision: Literal["f32", "f16", "bf16", "auto"] = "f32",
        recompute: bool = False,
        **keys: float | str,
    ) -> None:
        if keys and checkpoint is not None:
            raise InputError(f"a checkpoint fixes the settings, so it takes no `{min(keys)}`")
        loader = Loader()
        spec = loader.text_for(block) if block is not None else "standard" if keys else None
        self._handle = handle = Handle(
            c.tfvk_device_desc(
                name=c_text(None if device is None else str(device)),
                precision=c_text(precision),
                flags=c.DEVICE_RECOMPUTE if recompute else 0,
                listener=LISTENER,
            ),
            c.tfvk_model_desc(
                flags=c.MODEL_ROUNDED if frozen else 0,
                block=c_text(spec and with_keys(spec, keys)),
                preset=c_text(preset),
                checkpoint=c_text(checkpoint),
                seed=unsigned("seed", seed, bits=64),
                tokenizer=c_text(tokenizer),
                loader=loader.struct,
            ),
            loader,
        )
        self.device = text_of(library.tfvk_device_name(handle.device))
        self.settings = settings_from(library.tfvk_model_settings(handle.model).contents)
        self.parameters: int = library.tfvk_model_parameters(handle.model)
        self.weights = Weights(handle, library.tfvk_model_read_weight)
        """By the checkpoint's keys. Assign an array to change one."""
        self.gradients = Tensors(handle, library.tfvk_model_read_gradient)
        """Of the mean loss, from the last `step` or `backward`, before clipping."""

    def __repr__(self) -> str:
        return f"<tfvk model of {self.parameters:,} parameters on {self.device}>"

    def __enter__(self) -> "Self":
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        """Frees the device's memory now, and not when the model is collected."""
        self._handle.close()

    def save(self, folder: Path) -> None:
        """Writes a checkpoint, with the model's tokenizer."""
        self._handle.call(library.tfvk_model_save, c_text(folder))

    def logits(self, ids: ArrayLike, **extras: "Unpack[Extras]") -> Floats:
        """[rows, length, vocab], or for a classifier [rows, length, classes]"""
        batch = Batch(ids, None, extras)
        values = np.empty((*batch.shape, self.settings.classes or self.settings.vocab), np.float32)
        self._handle.call(library.tfvk_model_evaluate, batch.struct, None, c_floats(values))
        return values

    def loss(self, ids: ArrayLike, targets: ArrayLike, **extras: "Unpack[Extras]") -> float:
        """The mean over the targets, without dropout."""
        batch, loss = Batch(ids, targets, extras), c_double()
        self._handle.call(library.tfvk_model_evaluate, batch.struct, loss, None)
        return loss.value

    def backward(self, ids: ArrayLike, targets: ArrayLike, **extras: "Unpack[Extras]") -> float:
        """Gives the loss and sets `gradients`. It changes no weight."""
        batch, loss = Batch(ids, targets, extras), c_double()
        self._handle.call(library.tfvk_model_backward, batch.struct, loss)
        return loss.value

    def step(
        self,
        ids: ArrayLike,
        targets: ArrayLike,
        *,
        lr: float = ADAMW.rate,
        beta1: float = ADAMW.beta1,
        beta2: float = ADAMW.beta2,
        adam_eps: float = ADAMW.epsilon,
        weight_decay: float = ADAMW.weight_decay,
        clip: float = ADAMW.clip,
        **extras: "Unpack[Extras]",
    ) -> Step:
        """One step of training, with AdamW."""
        batch, result = Batch(ids, targets, extras), c.tfvk_step_result()
        adamw = c.tfvk_adamw(
            rate=lr,
            beta1=beta1,
            beta2=beta2,
            epsilon=adam_eps,
            weight_decay=weight_decay,
            clip=clip,
        )

        # As one call, so that Ctrl-C cannot leave this step's result for the next.
        def step_and_wait(model: c_void_p, error: c.tfvk_error) -> int:
            status: int = library.tfvk_model_step(model, batch.struct, adamw, error)
            return status or int(library.tfvk_model_wait(model, result, error))

        self._handle.call(step_and_wait)
        return Step(result.loss, result.gradient_norm, bool(result.skipped), result.aux_loss)

    def layer_output(self, layer: int, ids: ArrayLike, **extras: "Unpack[Extras]") -> Floats:
        """[rows, length, d_model]. Layers count from 0, and an encoder's come first."""
        batch = Batch(ids, None, extras)
        in_encoder = layer < self.settings.layers
        shape = batch.source_shape if batch.source_shape and in_encoder else batch.shape
        values = np.empty((*shape, self.settings.d_model), np.float32)
        self._handle.call(
            library.tfvk_model_read_layer,
            batch.struct,
            unsigned("layer", layer),
            c_floats(values),
            values.size,
        )
        return values

    def tokenize(self, text: str) -> NDArray[np.int64]:
        data, memory, count = text.encode(), c_void_p(), c_size_t()
        self._handle.call(library.tfvk_model_tokenize, data, len(data), memory, count)
        return np.frombuffer(take_bytes(memory, 4 * count.value), np.uint32).astype(np.int64)

    def detokenize(self, ids: ArrayLike) -> str:
        array, memory, size = id_array("ids", ids), c_void_p(), c_size_t()
        if array.ndim > 1:
            raise InputError(f"`ids` must be one row, not {list(array.shape)}")
        self._handle.call(
            library.tfvk_model_detokenize,
            array.ctypes.data_as(POINTER(c_uint32)),
            array.size,
            memory,
            size,
        )
        return text_of(take_bytes(memory, size.value))

    def generate(
        self,
        prompt: str = "",
        *,
        max_tokens: int = 100,
        temperature: float | None = None,
        top_k: int | None = None,
        top_p: float | None = None,
        seed: int = 0,
        pairs: bool = False,
        progress: bool | None = None,
        listener: Listener | None = None,
    ) -> str:
        """The text that follows the prompt. The keywords are those of `tfvk.generate`."""
        for name, value in {"max_tokens": max_tokens, "top_p": top_p}.items():
            if value == 0:  # C takes a zero for "not given".
                raise InputError(f"`{name}` must be above 0")
        if temperature == 0 or top_k == 0:
            top_k = 1 if temperature == 0 else self.settings.vocab
        desc = c.tfvk_generate_desc(
            flags=c.GENERATE_AS_MODEL | (c.GENERATE_PAIRS if pairs else 0),
            prompt=c_text(prompt),
            max_tokens=unsigned("max_tokens", max_tokens),
            top_k=unsigned("top_k", top_k or 0),
            top_p=top_p or 0,
            temperature=temperature or 0,
            seed=unsigned("seed", seed, bits=64),
            listener=LISTENER,
        )
        memory, size = c_void_p(), c_size_t()
        self._handle.call(
            library.tfvk_model_generate, desc, memory, size, call=Call(listener, progress)
        )
        return text_of(take_bytes(memory, size.value))
