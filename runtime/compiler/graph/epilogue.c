#include "compiler/graph/epilogue.h"

#include "base/arena.h"

#include <string.h>

bool has_immediate(const epilogue_step *step)
{
    return step->op == ELEMENTWISE_DROPOUT || memchr(step->terms, VALUE_IMMEDIATE, TERM_COUNT);
}

bool epilogue_has_room(const epilogue *e, const epilogue_step *next)
{
    uint32_t immediates = has_immediate(next);
    ARRAY_EACH (step, e->steps, e->step_count)
        immediates += has_immediate(step);
    return e->step_count < EPILOGUE_MAX_STEPS && immediates <= EPILOGUE_MAX_IMMEDIATES;
}

bool epilogue_is_delicate(const epilogue *e)
{
    ARRAY_EACH (step, e->steps, e->step_count)
        if (step->op->delicate)
            return true;
    return false;
}

label epilogue_text(const epilogue *e)
{
    label text = {0};
    ARRAY_EACH (step, e->steps, e->step_count)
        text = text_format("%s%s%s%s", text.text, *text.text ? " " : "", step->op->name,
                           is_gradient_step(step) ? "'" : "");
    for (uint32_t i = 0; i < e->sum_count; i++)
        text = text_format("%s%ssum", text.text, *text.text ? " " : "");
    return text;
}
