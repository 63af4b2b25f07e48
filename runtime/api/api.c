#include "api/api.h"

#include "base/spelling.h"
#include "base/system.h"
#include "base/unfinished.h"

#include <stdlib.h>

const char *tfvk_version(void)
{
    return TFVK_VERSION;
}

void tfvk_remove_unfinished_files(void)
{
    unfinished_remove_all();
}

void tfvk_free(void *memory)
{
    free(memory);
}

tfvk_error *api_enter(api_call *call, tfvk_error *err)
{
    call->locale = use_plain_locale();
    call->named_flags = spell_as_flags(false);
    return err ? err : &call->unwanted;
}

tfvk_status api_leave(api_call *call, tfvk_status status)
{
    spell_as_flags(call->named_flags);
    restore_locale(call->locale);
    return status;
}

tfvk_status give_text(bytes text, char **out, size_t *size, tfvk_error *err)
{
    if (!(*out = calloc(text.size + 1, 1)))
        return FAIL_MEMORY(err);
    if (text.size)
        memcpy(*out, text.data, text.size);
    if (size)
        *size = text.size;
    return TFVK_OK;
}
