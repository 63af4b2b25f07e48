#include "graph/formula.h"

label formula_text(const formula *f)
{
    static const char names[] =
        "|add|mul|scale|dropout|relu|gelu|gelu-tanh|silu|relu'|gelu'|gelu-tanh'|silu'";
    label text = {0};
    for (uint32_t i = 0; i < f->step_count; i++)
        text =
            text_format("%s%s%s", text.text, i ? " " : "", choice_name(names, f->steps[i].op).text);
    return text;
}
