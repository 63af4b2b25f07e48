// Running a sample on random inputs, and holding its results against the core kernel's.
#include "compiler/plan/sample.h"

#include "base/numbers.h"
#include "base/random.h"

#include <math.h>
#include <stdlib.h>

static size_t padded_cols(view v)
{
    return 4 * (size_t)quads_of(v.cols);
}

// ---- Inputs ------------------------------------------------------------------------------------

static void draw_row(const node *n, uint32_t input, rng *stream, float *row)
{
    rng_fill_normal(stream, row, n->inputs[input]->place.cols, 0, 1);
    if (sample_rules_of(n)->adjust_row)
        sample_rules_of(n)->adjust_row(n, input, stream, row);
}

// What lies between its rows stays NaN.
static tfvk_status write_input(const sample *s, uint32_t input, tfvk_error *err)
{
    const view v = s->node->inputs[input]->place;
    const gpu_span home = plan_home(&s->plan, v.root);
    uint32_t *words = malloc(home.size);
    float *row = calloc(padded_cols(v), sizeof *row);
    tfvk_status status = words && row ? TFVK_OK : FAIL_MEMORY(err);
    if (words && row) {
        for (size_t i = 0; i < home.size / sizeof *words; i++)
            words[i] = POISON;
        rng stream = rng_seeded(input, "samples");
        for (uint32_t i = 0; i < v.rows; i++) {
            void *place = (char *)words + view_start(view_rows(v, i, 1));
            draw_row(s->node, input, &stream, row);
            if (is_narrow(v))
                narrow_floats(row, padded_cols(v), v.format, place);
            else
                memcpy(place, row, padded_cols(v) * sizeof *row);
        }
        status = gpu_write(home, words, err);
    }
    free(row);
    free(words);
    return status;
}

// ---- Results -----------------------------------------------------------------------------------

static tfvk_status read_output(const sample *s, view v, float *values, tfvk_error *err)
{
    const gpu_span home = plan_home(&s->plan, v.root);
    char *stored = malloc(home.size);
    const tfvk_status status = stored ? gpu_read(home, stored, err) : FAIL_MEMORY(err);
    for (uint32_t i = 0; stored && status == TFVK_OK && i < v.rows; i++) {
        const char *place = stored + view_start(view_rows(v, i, 1));
        if (is_narrow(v))
            widen_floats(place, padded_cols(v), v.format, values + i * padded_cols(v));
        else
            memcpy(values + i * padded_cols(v), place, padded_cols(v) * sizeof *values);
    }
    free(stored);
    return status;
}

tfvk_status sample_run(sample *s, gpu *device, arena *memory, sample_results *out, tfvk_error *err)
{
    const node *n = s->node;
    *out = (sample_results){0};
    TRY(plan_build(&s->plan, device, err));
    TRY(plan_poison(&s->plan, err));
    for (uint32_t i = 0; i < n->input_count; i++)
        if (!n->inputs[i]->place.root->content)
            TRY(write_input(s, i, err));
    TRY(gpu_run(s->plan.program, err));
    for (uint32_t i = 0; i < n->output_count; i++) {
        const view v = n->outputs[i]->place;
        out->counts[i] = v.rows * padded_cols(v);
        if (!(out->values[i] = ARENA_NEW(memory, float, out->counts[i])))
            return FAIL_MEMORY(err);
        TRY(read_output(s, v, out->values[i], err));
        if (sample_rules_of(n)->normalize)
            sample_rules_of(n)->normalize(i, out->values[i], out->counts[i]);
    }
    return TFVK_OK;
}

tfvk_status sample_compare(const sample *s, const sample_results *got, const sample_results *core,
                           tfvk_error *err)
{
    // Against the largest wanted value. Kernels round at different places, and no fault is as
    // small.
    static const double tolerances[] = {
        [PRECISION_F32] = 1e-3, [PRECISION_F16] = 1e-2, [PRECISION_BF16] = 5e-2};
    for (uint32_t output = 0; output < s->node->output_count; output++) {
        const float *own = got->values[output], *wanted = core->values[output];
        const size_t count = core->counts[output];
        double largest = 0;
        for (size_t i = 0; i < count; i++)
            largest = isfinite(wanted[i]) ? fmax(largest, fabsf(wanted[i])) : largest;
        // An epilogue may take the logarithm of a random number, or jump where the last bit says.
        size_t forgiven = s->node->epilogue.step_count ? 1 + count / 10000 : 0;
        for (size_t i = 0; i < count; i++) {
            const bool is_close =
                fabsf(own[i] - wanted[i]) <= tolerances[s->plan.graph.precision] * largest;
            if (!is_close && isfinite(wanted[i]) && (isnan(own[i]) || forgiven-- == 0))
                return FAIL(err, TFVK_ERR_RESULT, "it gave %g where the core kernel gave %g",
                            (double)own[i], (double)wanted[i]);
        }
    }
    return TFVK_OK;
}
