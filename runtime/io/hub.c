#include "io/hub.h"

#include "base/folder.h"
#include "base/numbers.h"
#include "base/text.h"
#include "io/encoding.h"

#include <stdlib.h>

#define WORD_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_"
#define NAME_CHARACTERS WORD_CHARACTERS "-."

// $NAME and ${NAME}, as huggingface_hub expands them. One that is not set stays as it is.
static path with_variables(const char *text)
{
    path out = {""};
    for (const char *dollar; (dollar = strchr(text, '$'));) {
        const bool is_braced = dollar[1] == '{';
        const char *name = dollar + 1 + is_braced;
        const size_t size = is_braced ? strcspn(name, "}") : strspn(name, WORD_CHARACTERS);
        const char *value =
            is_braced && !name[size] ? NULL : getenv(path_format("%.*s", (int)size, name).text);
        out = path_format("%s%.*s%s", out.text, (int)(dollar - text), text, value ? value : "$");
        text = value ? name + size + is_braced : dollar + 1;
    }
    return path_format("%s%s", out.text, text);
}

static path hub_cache(void)
{
    static const char *const places[][2] = {{"HF_HUB_CACHE", ""},
                                            {"HUGGINGFACE_HUB_CACHE", ""},
                                            {"HF_HOME", "/hub"},
                                            {"XDG_CACHE_HOME", "/huggingface/hub"},
                                            {HOME_VARIABLE, "/.cache/huggingface/hub"}};
    ARRAY_EACH (place, places, COUNT_OF(places)) {
        const char *base = getenv((*place)[0]), *home = getenv(HOME_VARIABLE);
        const bool is_at_home = base && *base == '~' && home;
        if (base && *base)
            return with_variables(
                path_format("%s%s%s", is_at_home ? home : "", base + is_at_home, (*place)[1]).text);
    }
    return (path){""};
}

// A branch or a tag is a file that holds its commit.
static path snapshot_of(const char *repository, const char *revision)
{
    input_file ref;
    const bool is_named = file_open_within(path_format("%s/refs/%s", repository, revision).text,
                                           KIB, &ref, &(tfvk_error){0}) == TFVK_OK;
    const bytes commit = is_named ? bytes_trimmed(ref.content) : bytes_of(revision);
    const path snapshot = path_format("%s/snapshots/%.*s", repository, BYTES_PRINTED(commit));
    file_close(&ref);
    return snapshot;
}

tfvk_status hub_resolve(const char *name, path *out, tfvk_error *err)
{
    *out = path_format("%s", name);
    const int first = (int)strspn(name, NAME_CHARACTERS);
    const bool has_owner = name[first] == '/';
    const int second = has_owner ? (int)strspn(name + first + 1, NAME_CHARACTERS) : 0;
    const char *end = name + first + has_owner + second;
    if (path_exists(name) || !first || *name == '.' || (has_owner && !second) ||
        (*end && *end != '@'))
        return TFVK_OK;

    const path cache = hub_cache(),
               repository = path_format("%s/models--%.*s%s%.*s", cache.text, first, name,
                                        has_owner ? "--" : "", second, end - second),
               snapshot = snapshot_of(repository.text, *end ? end + 1 : "main");
    if (is_folder(snapshot.text))
        *out = snapshot;
    else if (has_owner && !is_folder(path_format("%.*s", first, name).text))
        return FAIL_INPUT(err,
                          "%s is not a folder, nor a model in Hugging Face's cache (%s); to "
                          "download it: hf download %.*s%s%s",
                          name, cache.text, (int)(end - name), name, *end ? " --revision " : "",
                          *end ? end + 1 : "");
    return TFVK_OK;
}
