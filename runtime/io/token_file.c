#include "io/token_file.h"

#include "base/numbers.h"
#include "io/json.h"

#include <errno.h>
#include <inttypes.h>

#define MAGIC "tfvk-ids"
// Only chats need the second version, so other files stay open to release 0.2.
enum { HEADER_BYTES = 1024, FORMAT_VERSION = 2, LLMC_GPT2 = 20240520, LLMC_LLAMA3 = 20240801 };

typedef struct own_header {
    char magic[sizeof MAGIC - 1];
    uint32_t version, width;
    uint64_t count, tokenizer_bytes, is_running_text, has_chats;
} own_header;

typedef struct llmc_header {
    uint32_t magic, version, count;
} llmc_header;

static tfvk_status take_ids(bytes content, uint64_t count, uint64_t bytes_after_ids,
                            token_file *out, tfvk_error *err)
{
    const uint64_t room = content.size - HEADER_BYTES;
    if (content.size < HEADER_BYTES || count > room / out->width ||
        bytes_after_ids != room - count * out->width)
        return FAIL_INPUT(err,
                          "it is cut short or damaged: its header counts %" PRIu64
                          " ids, and it has %zu bytes",
                          count, content.size);
    out->ids = content.data + HEADER_BYTES;
    out->count = count;
    out->tokenizer = bytes_after(content, content.size - bytes_after_ids);
    return TFVK_OK;
}

static tfvk_status parse_own(bytes content, token_file *out, tfvk_error *err)
{
    own_header header = {0};
    memcpy(&header, content.data, MIN(content.size, sizeof header));
    if (header.version > FORMAT_VERSION)
        return FAIL_INPUT(err, "its version, %u, is newer than this tfvk reads (%d); update tfvk",
                          header.version, FORMAT_VERSION);
    if ((header.width != 2 && header.width != 4) || header.tokenizer_bytes > MAX_JSON_BYTES)
        return FAIL_INPUT(err, "its header is damaged");
    out->kind = "tfvk's ids";
    out->width = header.width;
    out->is_running_text = header.is_running_text;
    out->has_chats = header.version > 1 && header.has_chats && header.width == 4;
    return take_ids(content, header.count, header.tokenizer_bytes, out, err);
}

static tfvk_status parse_llmc(bytes content, llmc_header header, token_file *out, tfvk_error *err)
{
    if (header.version != (header.magic == LLMC_GPT2 ? 1 : 7))
        return FAIL_INPUT(err, "it has llm.c's mark, with a version that tfvk does not know: %u",
                          header.version);
    out->kind = "llm.c's ids";
    out->width = header.magic == LLMC_GPT2 ? 2 : 4;
    return take_ids(content, header.count, 0, out, err);
}

// An id that is read as two has an upper half of next to nothing.
static bool looks_wider(const token_file *f)
{
    enum { SAMPLE = 4096, LEAST_SAMPLE = 16, LARGEST_UPPER_HALF = 4 };
    uint32_t lower = 0, upper = 0;
    for (size_t i = 0; i + 1 < MIN(f->count, SAMPLE); i += 2) {
        lower = MAX(lower, token_file_id(f, i));
        upper = MAX(upper, token_file_id(f, i + 1));
    }
    const bool is_zero = upper == 0 && lower > 1;
    return f->count >= LEAST_SAMPLE && f->count % 2 == 0 &&
           (is_zero || (f->width == 2 && upper <= LARGEST_UPPER_HALF && lower > UINT8_MAX));
}

static bool looks_like_text(bytes content)
{
    const bytes sample = bytes_first(content, 4 * KIB);
    ARRAY_EACH (c, sample.data, sample.size)
        if (*c > '~' || (*c < ' ' && *c != '\n' && *c != '\r' && *c != '\t'))
            return false;
    return sample.size >= 64;
}

static tfvk_status parse_bare(bytes content, uint32_t width, token_file *out, tfvk_error *err)
{
    out->kind = "bare ids";
    out->width = width ? width : 2;
    out->ids = content.data;
    out->count = content.size / out->width;
    if (!width && looks_like_text(content))
        return FAIL_INPUT(err, "it looks like text, not ids; give --format text, or uint16");
    if (content.size % out->width)
        return FAIL_INPUT(err, "its %zu bytes are no whole number of %u-bit ids", content.size,
                          8 * out->width);
    if (looks_wider(out) && width != 2)
        return FAIL_INPUT(err,
                          "its ids look wider than %u bits; --format says that they are "
                          "uint16 or uint32",
                          8 * out->width);
    return TFVK_OK;
}

tfvk_status token_file_parse(bytes content, uint32_t width, token_file *out, tfvk_error *err)
{
    llmc_header llmc = {0};
    if (content.size >= sizeof llmc)
        memcpy(&llmc, content.data, sizeof llmc);
    if (bytes_start_with(content, bytes_of(MAGIC)))
        TRY(parse_own(content, out, err));
    else if (llmc.magic == LLMC_GPT2 || llmc.magic == LLMC_LLAMA3)
        TRY(parse_llmc(content, llmc, out, err));
    else
        TRY(parse_bare(content, width, out, err));
    if (width && width != out->width)
        return FAIL_INPUT(err, "its header says that its ids are uint%u; leave --format out",
                          8 * out->width);
    return out->count ? TFVK_OK : FAIL_INPUT(err, "it has no ids");
}

tfvk_status token_file_open(const char *name, uint32_t width, token_file *out, tfvk_error *err)
{
    *out = (token_file){0};
    TRY(file_open(name, &out->file, err));
    TRY_IN(token_file_parse(out->file.content, width, out, err), err, "%s", name);
    return TFVK_OK;
}

// ---- Writing -----------------------------------------------------------------------------------

tfvk_status token_writer_start(const char *name, uint32_t width, token_writer *out, tfvk_error *err)
{
    *out = (token_writer){.width = width};
    TRY(file_create(name, &out->file, err));
    return fseek(out->file.stream, HEADER_BYTES, SEEK_SET) ? cannot_write(name, errno, err)
                                                           : TFVK_OK;
}

tfvk_status token_writer_append(token_writer *w, const uint32_t *ids, size_t count, tfvk_error *err)
{
    uint8_t block[64 * KIB];
    for (size_t i = 0, size = 0; i < count; i++) {
        memcpy(block + size, &ids[i], w->width);
        if ((size += w->width) < sizeof block && i + 1 < count)
            continue;
        if (fwrite(block, size, 1, w->file.stream) != 1)
            return cannot_write(w->file.target.text, errno, err);
        size = 0;
    }
    w->count += count;
    return TFVK_OK;
}

tfvk_status token_writer_finish(token_writer *w, bytes tokenizer, tfvk_error *err)
{
    own_header header = {.version = w->has_chats ? FORMAT_VERSION : 1,
                         .has_chats = w->has_chats,
                         .width = w->width,
                         .count = w->count,
                         .tokenizer_bytes = tokenizer.size,
                         .is_running_text = w->is_running_text};
    memcpy(header.magic, MAGIC, sizeof header.magic);
    fwrite(tokenizer.data, 1, tokenizer.size, w->file.stream);
    if (fseek(w->file.stream, 0, SEEK_SET) != 0)
        return cannot_write(w->file.target.text, errno, err);
    fwrite(&header, sizeof header, 1, w->file.stream);
    return file_commit(&w->file, err);
}
