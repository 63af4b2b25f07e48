#include "io/json.h"
#include "io/safetensors.h"

#include <math.h>
#include <stdlib.h>

static size_t element_count(const stored_tensor *tensor)
{
    size_t count = 1;
    for (uint32_t i = 0; i < tensor->rank; i++)
        count *= tensor->dims[i];
    return count;
}

static char *header_text(const tensor_file *content)
{
    static const char *const dtypes[PRECISION_COUNT] = {"F32", "F16", "BF16"};
    json_t *header = *content->metadata ? json_pack("{s:{s:s}}", "__metadata__",
                                                    content->metadata[0], content->metadata[1])
                                        : json_object();
    bool failed = false;
    size_t offset = 0;
    ARRAY_EACH (tensor, content->tensors, content->count) {
        json_t *shape = json_array();
        for (uint32_t i = 0; i < tensor->rank; i++)
            failed |= json_array_append_new(shape, json_count(tensor->dims[i])) != 0;
        const size_t end = offset + element_count(tensor) * element_bytes(content->format);
        json_t *entry = json_pack("{s:s, s:o, s:[oo]}", "dtype", dtypes[content->format], "shape",
                                  shape, "data_offsets", json_count(offset), json_count(end));
        failed |= json_object_set_new(header, tensor->name, entry) != 0;
        offset = end;
    }
    char *text = failed ? NULL : json_dumps(header, JSON_COMPACT);
    json_decref(header);
    return text;
}

static tfvk_status write_header(FILE *stream, const tensor_file *content, tfvk_error *err)
{
    char *header = header_text(content);
    if (!header)
        return FAIL_MEMORY(err);
    const uint64_t size = ROUND_UP(strlen(header), 8); // Spaces align the data.
    fwrite(&size, sizeof size, 1, stream);
    fprintf(stream, "%-*s", (int)size, header);
    free(header);
    return TFVK_OK;
}

static tfvk_status write_values(FILE *stream, const tensor_file *content, size_t index,
                                float *values, tfvk_error *err)
{
    enum { BLOCK = 4096 };
    const size_t count = element_count(&content->tensors[index]);
    TRY(content->source(content->context, index, values, err));
    if (content->format == PRECISION_F32) {
        fwrite(values, sizeof *values, count, stream);
        return TFVK_OK;
    }
    for (size_t done = 0; done < count; done += BLOCK) {
        uint16_t narrow[BLOCK];
        const size_t size = MIN(BLOCK, count - done);
        narrow_floats(values + done, size, content->format, narrow);
        widen_floats(narrow, size, content->format, values + done);
        ARRAY_EACH (value, values + done, size)
            if (isinf(*value))
                return FAIL_INPUT(err, "tensor %s has a value too large for %s",
                                  content->tensors[index].name,
                                  choice_name(PRECISION_NAMES, content->format).text);
        fwrite(narrow, sizeof *narrow, size, stream);
    }
    return TFVK_OK;
}

tfvk_status safetensors_write(const char *name, const tensor_file *content, tfvk_error *err)
{
    output_file file;
    TRY(file_create(name, &file, err));
    tfvk_status status = write_header(file.stream, content, err);
    for (size_t i = 0; i < content->count && status == TFVK_OK && !ferror(file.stream); i++) {
        float *values = calloc(element_count(&content->tensors[i]), sizeof *values);
        status = values ? write_values(file.stream, content, i, values, err) : FAIL_MEMORY(err);
        free(values);
    }
    if (status == TFVK_OK)
        return file_commit(&file, err);
    file_discard(&file);
    return status;
}
