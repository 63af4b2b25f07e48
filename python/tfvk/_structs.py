"""The structs of the public headers, for ctypes. A test compares them with the headers."""

from ctypes import (
    CFUNCTYPE,
    POINTER,
    Structure,
    c_bool,
    c_char,
    c_char_p,
    c_double,
    c_int,
    c_int32,
    c_size_t,
    c_uint32,
    c_uint64,
    c_void_p,
    sizeof,
)
from typing import Any

ABI = 3
MAX_RANK = 4
MAX_INITS = 4
MAX_OPERANDS = 8
NO_TARGET = 2**32 - 1
DEVICE_RECOMPUTE = MODEL_FROZEN = GENERATE_PAIRS = PARAM_NO_DECAY = MIXES_TOKENS = 1
GENERATE_AS_MODEL = 2
MODEL_ROUNDED = 2
PARAM_DECAY = 2
OPTION_CHOICE, OPTION_INTEGER, OPTION_NUMBER, OPTION_AMOUNT = range(4)

# A callback cannot return a struct through ctypes. This one is passed as its only field is.
tfvk_tensor = c_uint32


def fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class Sized(Structure):
    _fields_ = fields(struct_size=c_uint32)

    def __init__(self, **values: Any) -> None:
        super().__init__(struct_size=sizeof(self), **values)


class tfvk_error(Structure):
    _fields_ = fields(status=c_int, message=c_char * 1024)


# ---- plugin.h


class tfvk_settings(Sized):
    _fields_ = fields(
        vocab=c_uint32,
        context=c_uint32,
        d_model=c_uint32,
        layers=c_uint32,
        heads=c_uint32,
        d_head=c_uint32,
        d_ff=c_uint32,
        norm=c_uint32,
        activation=c_uint32,
        positions=c_uint32,
        task=c_uint32,
        bias=c_bool,
        attn_scale=c_bool,
        tie_embeddings=c_bool,
        final_norm=c_bool,
        norm_eps=c_double,
        dropout=c_double,
        token_types=c_uint32,
        embed_norm=c_bool,
        head_transform=c_bool,
        head_bias=c_bool,
        reserved=c_bool,
        init_std=c_double,
        classes=c_uint32,
        reserved_too=c_uint32,
    )


class tfvk_shape(Structure):
    _fields_ = fields(rank=c_uint32, dims=c_uint32 * MAX_RANK)

    def as_tuple(self) -> tuple[int, ...]:
        return tuple(self.dims[: self.rank])


class tfvk_init(Structure):
    _fields_ = fields(rows=c_uint32, mean=c_double, std=c_double)


class tfvk_param_desc(Sized):
    _fields_ = fields(flags=c_uint32, name=c_char_p, shape=tfvk_shape, init=tfvk_init * MAX_INITS)


class tfvk_attention_desc(Sized):
    _fields_ = fields(
        q=tfvk_tensor,
        k=tfvk_tensor,
        v=tfvk_tensor,
        cross=c_uint32,
        heads=c_uint32,
        window=c_uint32,
        sink_tokens=c_uint32,
        sinks=tfvk_tensor,
        alibi=c_uint32,
        bias=tfvk_tensor,
        bias_ahead=c_uint32,
        rope_pairs=c_uint32,
        no_rope=c_uint32,
        scale=c_double,
        soft_cap=c_double,
        rope_base=c_double,
        rope_share=c_double,
        rope_scaling=c_double,
        rope_pair_scalings=POINTER(c_double),
    )


class tfvk_norm_desc(Sized):
    _fields_ = fields(kind=c_uint32, name=c_char_p, heads=c_uint32, eps=c_double)


class tfvk_kernel(Sized):
    _fields_ = fields(
        name=c_char_p,
        spirv=c_void_p,
        spirv_size=c_size_t,
        inputs=c_uint32,
        outputs=c_uint32,
        shared_inputs=c_uint32,
        constants_size=c_uint32,
        glsl=c_char_p,
    )


Operands = tfvk_tensor * MAX_OPERANDS


class tfvk_dispatch_desc(Sized):
    _fields_ = fields(
        kernel=POINTER(tfvk_kernel),
        inputs=Operands,
        outputs=tfvk_shape * MAX_OPERANDS,
        constants=c_char_p,
        groups=c_uint32,
    )


class tfvk_call(Sized):
    _fields_ = fields(
        inputs=Operands,
        output=tfvk_tensor,
        saved=Operands,
        output_gradient=tfvk_tensor,
        input_gradients=Operands,
    )


Callback = CFUNCTYPE(None, c_void_p, POINTER(tfvk_call))


class tfvk_operation(Sized):
    _fields_ = fields(flags=c_uint32, name=c_char_p, forward=Callback, backward=Callback)


class tfvk_option_desc(Sized):
    _fields_ = fields(
        type=c_uint32,
        name=c_char_p,
        help=c_char_p,
        default_value=c_char_p,
        choices=c_char_p,
        min=c_double,
        max=c_double,
        earlier_value=c_char_p,
    )


class tfvk_layer(Sized):
    _fields_ = fields(
        index=c_uint32, settings=POINTER(tfvk_settings), input=tfvk_tensor, encoded=tfvk_tensor
    )


Reshape = CFUNCTYPE(None, c_void_p, POINTER(tfvk_settings))
Record = CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_layer))


class tfvk_block(Sized):
    _fields_ = fields(
        abi=c_uint32,
        name=c_char_p,
        help=c_char_p,
        options=POINTER(tfvk_option_desc),
        option_count=c_uint32,
        reshape=Reshape,
        record=Record,
        embedded=Record,
        logits=Record,
        defaults=c_char_p,
        families=c_void_p,
        revision=c_uint64,
    )


def operation(*operands: Any) -> Any:
    return CFUNCTYPE(tfvk_tensor, c_void_p, *operands)


class tfvk_host(Structure):
    _fields_ = fields(
        refuse=c_void_p,
        note=c_void_p,
        option=CFUNCTYPE(c_double, c_void_p, c_char_p, c_double),
        count=CFUNCTYPE(c_uint64, c_void_p, POINTER(tfvk_settings), c_size_t),
        shape_of=CFUNCTYPE(tfvk_shape, c_void_p, tfvk_tensor),
        param=operation(POINTER(tfvk_param_desc)),
        linear=operation(tfvk_tensor, tfvk_tensor, tfvk_tensor),
        dense=operation(c_char_p, tfvk_tensor, c_uint32, c_double),
        norm=operation(c_char_p, tfvk_tensor),
        attention=operation(POINTER(tfvk_attention_desc)),
        activate=operation(tfvk_tensor, c_uint32),
        add=operation(tfvk_tensor, tfvk_tensor),
        mul=operation(tfvk_tensor, tfvk_tensor),
        scale=operation(tfvk_tensor, c_double),
        dropout=operation(tfvk_tensor),
        reshape=operation(tfvk_tensor, tfvk_shape),
        slice=operation(tfvk_tensor, c_uint32, c_uint32),
        concat=operation(POINTER(tfvk_tensor), c_uint32),
        apply=operation(POINTER(tfvk_operation), POINTER(tfvk_tensor), c_uint32),
        dispatch=CFUNCTYPE(None, c_void_p, POINTER(tfvk_dispatch_desc), POINTER(tfvk_tensor)),
        history=operation(tfvk_tensor),
        blame=c_void_p,
        map=operation(c_char_p, tfvk_tensor, tfvk_tensor, tfvk_tensor),
        constants=operation(tfvk_shape, POINTER(c_double)),
        broadcast=operation(tfvk_tensor, tfvk_shape),
        channel_sum=operation(tfvk_tensor),
        channel_mean=operation(tfvk_tensor),
        softmax=operation(tfvk_tensor),
        top_k=operation(tfvk_tensor, c_uint32, POINTER(tfvk_tensor)),
        gather=operation(tfvk_tensor, tfvk_tensor),
        scatter=operation(tfvk_tensor, tfvk_tensor, c_uint32),
        normalize=operation(tfvk_tensor, POINTER(tfvk_norm_desc)),
        head_linear=operation(tfvk_tensor, tfvk_tensor),
        positions=operation(),
        token_ids=operation(),
        lookup=operation(tfvk_tensor, tfvk_tensor),
        shift=operation(tfvk_tensor, c_int32),
        convolve=operation(tfvk_tensor, tfvk_tensor),
        scan=operation(tfvk_tensor, tfvk_tensor),
        token_mean=operation(tfvk_tensor),
        share=CFUNCTYPE(None, c_void_p, c_uint32),
        keep=operation(c_char_p, tfvk_tensor),
        recall=operation(c_char_p, c_uint32),
        add_loss=operation(tfvk_tensor),
        route=operation(tfvk_tensor, tfvk_tensor, tfvk_tensor, c_uint32),
        combine=operation(tfvk_tensor),
        head_scale=operation(tfvk_tensor, tfvk_tensor),
        running_mean=operation(tfvk_tensor),
    )


class tfvk_rec(Structure):
    _fields_ = fields(host=POINTER(tfvk_host))


# ---- standard.h

NormPart = operation(c_char_p, tfvk_tensor)
Part = operation(POINTER(tfvk_layer), tfvk_tensor)
Attend = operation(POINTER(tfvk_layer), tfvk_tensor, POINTER(tfvk_attention_desc))


class tfvk_parts(Structure):
    _fields_ = fields(
        layout=c_uint32, norm=NormPart, attention=Part, attend=Attend, ffn=Part, activate=Part
    )


# ---- tfvk.h


class tfvk_event(Sized):
    _fields_ = fields(
        kind=c_uint32, text=c_void_p, size=c_size_t, share_done=c_double, seconds_left=c_double
    )


Hear = CFUNCTYPE(c_bool, c_void_p, POINTER(tfvk_event))
Load = CFUNCTYPE(c_int, c_void_p, c_char_p, POINTER(POINTER(tfvk_block)), POINTER(tfvk_error))


class tfvk_listener(Structure):
    _fields_ = fields(hear=Hear, context=c_void_p)


class tfvk_loader(Structure):
    _fields_ = fields(load=Load, context=c_void_p)


class tfvk_device_desc(Sized):
    _fields_ = fields(name=c_char_p, precision=c_char_p, flags=c_uint32, listener=tfvk_listener)


class tfvk_model_desc(Sized):
    _fields_ = fields(
        flags=c_uint32,
        block=c_char_p,
        preset=c_char_p,
        checkpoint=c_char_p,
        seed=c_uint64,
        tokenizer=c_char_p,
        loader=tfvk_loader,
    )


Ids = POINTER(c_uint32)


class tfvk_batch(Sized):
    _fields_ = fields(
        rows=c_uint32,
        length=c_uint32,
        source_length=c_uint32,
        ids=Ids,
        targets=Ids,
        lengths=Ids,
        source_ids=Ids,
        source_lengths=Ids,
        types=Ids,
    )


class tfvk_adamw(Sized):
    _fields_ = fields(
        rate=c_double,
        beta1=c_double,
        beta2=c_double,
        epsilon=c_double,
        weight_decay=c_double,
        clip=c_double,
    )


class tfvk_step_result(Sized):
    _fields_ = fields(skipped=c_uint32, loss=c_double, gradient_norm=c_double, aux_loss=c_double)


class tfvk_weight(Structure):
    _fields_ = fields(name=c_char_p, shape=tfvk_shape)


class tfvk_generate_desc(Sized):
    _fields_ = fields(
        flags=c_uint32,
        prompt=c_char_p,
        max_tokens=c_uint32,
        top_k=c_uint32,
        top_p=c_double,
        temperature=c_double,
        seed=c_uint64,
        listener=tfvk_listener,
    )


class tfvk_argument(Structure):
    _fields_ = fields(name=c_char_p, value=c_char_p)


class tfvk_command_desc(Sized):
    _fields_ = fields(
        flags=c_uint32,
        name=c_char_p,
        arguments=POINTER(tfvk_argument),
        argument_count=c_size_t,
        listener=tfvk_listener,
        loader=tfvk_loader,
    )


class tfvk_table(Sized):
    _fields_ = fields(columns=c_char_p, cells=POINTER(c_char_p), cell_count=c_size_t)
