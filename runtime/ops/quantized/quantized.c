#include "ops/quantized/quantized.h"

#include "base/quantized.h"
#include "compiler/codegen/launch.h"
#include "ops/matmul/kernel.h"
#include "ops/matmul/matmul.h"
#include "ops/rows/rows.h"

typedef struct quantized_form {
    uint32_t bits, cols;
} quantized_form;

static launch reading_codes(const node *n, const char *kernel, operand codes)
{
    const quantized_form *form = n->attributes;
    return (launch){.shader.name = kernel,
                    .constants = {NUMBER(BITS, form->bits)},
                    .arguments = {PUSH(blocks, DIV_UP(form->cols, QUANTIZED_BLOCK))},
                    .operands = {codes}};
}

static void lower_dequantize(lowering *l, const node *n)
{
    const bound_epilogue fused = epilogue_of(n);
    launch what = reading_codes(
        n, "dequantize",
        (operand){
            .name = "codes", .access = READ_WORDS, .window = n->inputs[0]->place, .by_rows = true});
    emit_with_epilogue(l, &what, &fused);
}

tensor *op_dequantize(graph *g, const tensor *t)
{
    static const operation dequantize = {
        .name = "dequantize", .lower = lower_dequantize, .constant = true};
    return GRAPH_ADD(g, .op = &dequantize, .inputs = {t->codes},
                     .outputs = {graph_tensor(g, t->shape)},
                     .attributes = ATTRIBUTES(g, quantized_form, t->bits, t->place.cols),
                     .epilogue = PLAIN_EPILOGUE);
}

static void lower_product(lowering *l, const node *n)
{
    const view x = n->inputs[0]->place;
    const bound_epilogue fused = epilogue_of(n);
    const uint32_t teams = x.rows * quads_of(fused.outputs[0].cols);
    launch what =
        reading_codes(n, "quantized_product", READ_WHOLE_WORDS("codes", n->inputs[1]->place));
    launch_add_operand(&what, READ_WHOLE("x", x));
    LAUNCH_PUSH(&what, PUSH(depth_quads, quads_of(x.cols)));
    launch_add_epilogue(l, &what, &fused);
    const uint32_t team = launch_in_teams(l, &what, (view){.rows = teams, .cols = x.cols});
    require_short_loop(l, DIV_UP(quads_of(x.cols), team), "multiply by so wide a quantized matrix");
    what.push.rows = teams;
    what.groups = DIV_UP((uint64_t)teams * team, what.threads);
    what.flops = 2.0 * x.rows * x.cols * fused.outputs[0].cols;
    emit(l, &what);
}

bool multiply_by_codes(graph *g, const gpu_info *device, node *n)
{
    static const sample_rules sample = {.is_unchecked =
                                            true}; // The other kernels over rows check its teams.
    static const operation by_codes = {
        .name = "matmul", .lower = lower_product, .sample = &sample, .either_inputs = 1};
    const tensor *weight =
        n->op->lower == lower_matmul ? as_linear_layer(node_result(n)).weight : NULL;
    if (!weight || weight != n->inputs[1] || !weight->codes ||
        n->inputs[0]->place.rows > MAX_VECTOR_ROWS ||
        tensor_bytes(weight->codes) >= device->max_binding / 2)
        return false;
    n->op = &by_codes;
    n->attributes = ATTRIBUTES(g, quantized_form, weight->bits, weight->place.cols);
    n->inputs[1] = weight->codes;
    return true;
}
