"""Written by tools/generate from the public headers. Do not edit it."""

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

# A callback cannot return a struct through ctypes. This one is passed as its only field is.
tfvk_tensor = c_uint32


def fields(**types: Any) -> list[tuple[str, Any]]:
    return list(types.items())


class Sized(Structure):
    _fields_ = fields(struct_size=c_uint32)

    def __init__(self, **values: Any) -> None:
        super().__init__(struct_size=sizeof(self), **values)


ABI = 3
MAX_RANK = 4
MAX_INITS = 4
PARAM_NO_DECAY = 1
PARAM_DECAY = 2
PARAM_FROZEN = 4
MAX_OPERANDS = 8
MIXES_TOKENS = 1
DEVICE_RECOMPUTE = 1
MODEL_FROZEN = 1
MODEL_ROUNDED = 2
NO_TARGET = 2**32 - 1
GENERATE_PAIRS = 1
GENERATE_AS_MODEL = 2
COMMAND_NAME_FLAGS = 1
COMMAND_AS_TEXT = 2
NORM_LAYER = 0
NORM_RMS = 1
RELU = 0
GELU = 1
GELU_TANH = 2
SWIGLU = 3
GEGLU = 4
GEGLU_TANH = 5
POSITIONS_LEARNED = 0
POSITIONS_NONE = 1
POSITIONS_SINUSOIDAL = 2
POSITIONS_ROPE = 3
TASK_CAUSAL = 0
TASK_MASKED = 1
TASK_SEQ2SEQ = 2
TASK_CLASSIFY = 3
OPTION_CHOICE = 0
OPTION_INTEGER = 1
OPTION_NUMBER = 2
OPTION_AMOUNT = 3
OPTION_PATTERN = 4
LAYOUT_PRE = 0
LAYOUT_POST = 1
LAYOUT_PARALLEL = 2
LAYOUT_ALONE = 3
OK = 0
ERR_INPUT = 1
ERR_MEMORY = 2
ERR_DEVICE = 3
ERR_SYSTEM = 4
ERR_RESULT = 5
ERR_CANCELLED = 6
EVENT_PROGRESS = 0
EVENT_WARNING = 1
EVENT_NOTE = 2
EVENT_OUTPUT = 3
EVENT_START = 4
EVENT_STEP = 5
EVENT_VALIDATION = 6
EVENT_RESULT = 7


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


class tfvk_init(Structure):
    _fields_ = fields(rows=c_uint32, mean=c_double, std=c_double)


class tfvk_param_desc(Sized):
    _fields_ = fields(
        flags=c_uint32,
        name=c_char_p,
        shape=tfvk_shape,
        init=tfvk_init * MAX_INITS,
        lr_scale=c_double,
    )


class tfvk_norm_desc(Sized):
    _fields_ = fields(kind=c_uint32, name=c_char_p, heads=c_uint32, eps=c_double)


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
        key_bias=tfvk_tensor,
        segments=tfvk_tensor,
        pool=c_uint32,
        block=c_uint32,
        chosen=tfvk_tensor,
        reserved=c_uint32,
    )


class tfvk_recurrence_desc(Sized):
    _fields_ = fields(
        q=tfvk_tensor,
        k=tfvk_tensor,
        v=tfvk_tensor,
        log_decay=tfvk_tensor,
        beta=tfvk_tensor,
        time_step=tfvk_tensor,
        heads=c_uint32,
        key_heads=c_uint32,
        unit_keys=c_uint32,
        reserved=c_uint32,
        scale=c_double,
    )


class tfvk_kernel(Sized):
    _fields_ = fields(
        name=c_char_p,
        spirv=POINTER(c_uint32),
        spirv_size=c_size_t,
        inputs=c_uint32,
        outputs=c_uint32,
        shared_inputs=c_uint32,
        constants_size=c_uint32,
        glsl=c_char_p,
    )


class tfvk_dispatch_desc(Sized):
    _fields_ = fields(
        kernel=POINTER(tfvk_kernel),
        inputs=tfvk_tensor * MAX_OPERANDS,
        outputs=tfvk_shape * MAX_OPERANDS,
        constants=c_char_p,
        groups=c_uint32,
    )


class tfvk_call(Sized):
    _fields_ = fields(
        inputs=tfvk_tensor * MAX_OPERANDS,
        output=tfvk_tensor,
        saved=tfvk_tensor * MAX_OPERANDS,
        output_gradient=tfvk_tensor,
        input_gradients=tfvk_tensor * MAX_OPERANDS,
    )


tfvk_operation_forward = CFUNCTYPE(None, c_void_p, POINTER(tfvk_call))
tfvk_operation_backward = CFUNCTYPE(None, c_void_p, POINTER(tfvk_call))


class tfvk_operation(Sized):
    _fields_ = fields(
        flags=c_uint32,
        name=c_char_p,
        forward=tfvk_operation_forward,
        backward=tfvk_operation_backward,
        torch=c_char_p,
    )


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
        index=c_uint32,
        settings=POINTER(tfvk_settings),
        input=tfvk_tensor,
        encoded=tfvk_tensor,
        output_std=c_double,
    )


tfvk_part = CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_layer), tfvk_tensor)
tfvk_attend = CFUNCTYPE(
    tfvk_tensor, c_void_p, POINTER(tfvk_layer), tfvk_tensor, POINTER(tfvk_attention_desc)
)
tfvk_block_reshape = CFUNCTYPE(None, c_void_p, POINTER(tfvk_settings))
tfvk_block_record = CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_layer))
tfvk_block_embedded = CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_layer))
tfvk_block_logits = CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_layer))


class tfvk_block(Sized):
    _fields_ = fields(
        abi=c_uint32,
        name=c_char_p,
        help=c_char_p,
        options=POINTER(tfvk_option_desc),
        option_count=c_uint32,
        reshape=tfvk_block_reshape,
        record=tfvk_block_record,
        embedded=tfvk_block_embedded,
        logits=tfvk_block_logits,
        defaults=c_char_p,
        families=c_void_p,
        revision=c_uint64,
    )


tfvk_parts_norm = CFUNCTYPE(tfvk_tensor, c_void_p, c_char_p, tfvk_tensor)


class tfvk_parts(Structure):
    _fields_ = fields(
        layout=c_uint32,
        norm=tfvk_parts_norm,
        attention=tfvk_part,
        attend=tfvk_attend,
        ffn=tfvk_part,
        activate=tfvk_part,
        kv_heads=c_uint32,
    )


class tfvk_error(Structure):
    _fields_ = fields(status=c_int, message=c_char * 1024)


class tfvk_event(Sized):
    _fields_ = fields(
        kind=c_uint32, text=c_void_p, size=c_size_t, share_done=c_double, seconds_left=c_double
    )


tfvk_listener_hear = CFUNCTYPE(c_bool, c_void_p, POINTER(tfvk_event))


class tfvk_listener(Structure):
    _fields_ = fields(hear=tfvk_listener_hear, context=c_void_p)


tfvk_loader_load = CFUNCTYPE(
    c_int, c_void_p, c_char_p, POINTER(POINTER(tfvk_block)), POINTER(tfvk_error)
)


class tfvk_loader(Structure):
    _fields_ = fields(load=tfvk_loader_load, context=c_void_p)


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


class tfvk_batch(Sized):
    _fields_ = fields(
        rows=c_uint32,
        length=c_uint32,
        source_length=c_uint32,
        ids=POINTER(c_uint32),
        targets=POINTER(c_uint32),
        lengths=POINTER(c_uint32),
        source_ids=POINTER(c_uint32),
        source_lengths=POINTER(c_uint32),
        types=POINTER(c_uint32),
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


tfvk_renderer_render = CFUNCTYPE(
    c_int, c_void_p, c_char_p, POINTER(c_char_p), POINTER(c_size_t), POINTER(tfvk_error)
)


class tfvk_renderer(Structure):
    _fields_ = fields(render=tfvk_renderer_render, context=c_void_p)


class tfvk_command_desc(Sized):
    _fields_ = fields(
        flags=c_uint32,
        name=c_char_p,
        arguments=POINTER(tfvk_argument),
        argument_count=c_size_t,
        listener=tfvk_listener,
        loader=tfvk_loader,
        renderer=tfvk_renderer,
    )


class tfvk_table(Sized):
    _fields_ = fields(columns=c_char_p, cells=POINTER(c_char_p), cell_count=c_size_t)


class tfvk_host(Structure):
    _fields_ = fields(
        refuse=c_void_p,
        note=c_void_p,
        option=CFUNCTYPE(c_double, c_void_p, c_char_p, c_double),
        count=CFUNCTYPE(c_uint64, c_void_p, POINTER(tfvk_settings), c_size_t),
        shape_of=CFUNCTYPE(tfvk_shape, c_void_p, tfvk_tensor),
        param=CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_param_desc)),
        linear=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor, tfvk_tensor),
        dense=CFUNCTYPE(tfvk_tensor, c_void_p, c_char_p, tfvk_tensor, c_uint32, c_double),
        norm=CFUNCTYPE(tfvk_tensor, c_void_p, c_char_p, tfvk_tensor),
        attention=CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_attention_desc)),
        activate=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, c_uint32),
        add=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        mul=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        scale=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, c_double),
        dropout=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        reshape=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_shape),
        slice=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, c_uint32, c_uint32),
        concat=CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_tensor), c_uint32),
        apply=CFUNCTYPE(
            tfvk_tensor, c_void_p, POINTER(tfvk_operation), POINTER(tfvk_tensor), c_uint32
        ),
        dispatch=CFUNCTYPE(None, c_void_p, POINTER(tfvk_dispatch_desc), POINTER(tfvk_tensor)),
        history=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        blame=CFUNCTYPE(None, c_void_p, c_char_p, c_int),
        map=CFUNCTYPE(tfvk_tensor, c_void_p, c_char_p, tfvk_tensor, tfvk_tensor, tfvk_tensor),
        constants=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_shape, POINTER(c_double)),
        broadcast=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_shape),
        channel_sum=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        channel_mean=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        softmax=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        top_k=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, c_uint32, POINTER(tfvk_tensor)),
        gather=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        scatter=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor, c_uint32),
        normalize=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, POINTER(tfvk_norm_desc)),
        head_linear=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        positions=CFUNCTYPE(tfvk_tensor, c_void_p),
        token_ids=CFUNCTYPE(tfvk_tensor, c_void_p),
        lookup=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        shift=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, c_int32),
        convolve=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        scan=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        token_mean=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        share=CFUNCTYPE(None, c_void_p, c_uint32),
        keep=CFUNCTYPE(tfvk_tensor, c_void_p, c_char_p, tfvk_tensor),
        recall=CFUNCTYPE(tfvk_tensor, c_void_p, c_char_p, c_uint32),
        add_loss=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        route=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor, tfvk_tensor, c_uint32),
        combine=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        head_scale=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        running_mean=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        transpose=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, c_int32, c_int32),
        sum=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, c_int32),
        matmul=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor),
        recurrence=CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_recurrence_desc)),
        block_weights=CFUNCTYPE(tfvk_tensor, c_void_p, POINTER(tfvk_attention_desc)),
        documents=CFUNCTYPE(tfvk_tensor, c_void_p),
        embedding_table=CFUNCTYPE(tfvk_tensor, c_void_p),
        head_weight=CFUNCTYPE(tfvk_tensor, c_void_p),
        targets=CFUNCTYPE(tfvk_tensor, c_void_p, c_uint32),
        cross_entropy=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor, tfvk_tensor, tfvk_tensor),
        step=CFUNCTYPE(tfvk_tensor, c_void_p),
        state=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_shape),
        set_state=CFUNCTYPE(tfvk_tensor, c_void_p, tfvk_tensor),
        wanted_part=CFUNCTYPE(c_uint32, c_void_p, POINTER(c_uint32)),
        base_part=CFUNCTYPE(
            tfvk_tensor,
            c_void_p,
            POINTER(tfvk_layer),
            c_uint32,
            tfvk_tensor,
            tfvk_attend,
            tfvk_part,
        ),
    )


class tfvk_rec(Structure):
    _fields_ = fields(host=POINTER(tfvk_host))
