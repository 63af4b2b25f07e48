// What follows from a model's task.
#pragma once

#include "tfvk/plugin.h"

enum { USUAL_CLASSES = 2, MAX_CLASSES = 1 << 16 };

// Each token sees its whole row.
static inline bool is_encoder(const tfvk_settings *s)
{
    return s->task == TFVK_TASK_MASKED || s->task == TFVK_TASK_CLASSIFY;
}

static inline bool gives_number(const tfvk_settings *s)
{
    return s->task == TFVK_TASK_CLASSIFY && s->classes == 1;
}

// For each token.
static inline uint32_t logit_count(const tfvk_settings *s)
{
    return s->task != TFVK_TASK_CLASSIFY ? s->vocab : s->classes ? s->classes : USUAL_CLASSES;
}
