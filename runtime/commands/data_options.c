#include "commands/data_options.h"

#include "commands/saved_model.h"

dataset_spec spec_for_saved(const checkpoint *saved)
{
    return (dataset_spec){.task = saved->blueprint.settings.task,
                          .classes = saved->blueprint.settings.classes,
                          .has_head = true,
                          .class_names = saved->class_names};
}

tfvk_status parse_reading_options(const request *req, reading_options *out, tfvk_error *err)
{
    out->listener = req->listener;
    out->columns.list = option_text(req, "columns");
    out->columns.wants_pairs = option_text(req, "pairs") != NULL;
    TRY(option_choice(req, "format", DATA_FORMAT_NAMES, &out->format, err));
    TRY(option_choice(req, "header", HEADER_NAMES, &out->columns.header, err));
    return option_integer(req, "data-tokens", 1, INT64_MAX, &out->most_tokens, err);
}

tfvk_status request_dataset(const request *req, const checkpoint *saved, dataset_spec spec,
                            dataset *out, tfvk_error *err)
{
    *out = (dataset){0};
    if (!option_text(req, "data"))
        return FAIL_INPUT(
            err,
            "--data is missing: give a text file, or a folder with train, valid and test files");
    TRY(parse_reading_options(req, &spec.reading, err));
    TRY(option_integer(req, "eval-tokens", 2, INT64_MAX, &spec.eval_tokens, err));
    if (option_text(req, "tokenizer") || (saved && folder_has_tokenizer(saved->folder.text)))
        TRY(request_tokenizer(req, saved, &spec.tokenizer, err));
    spec.reading.framing = saved ? saved->framing : SEPARATED;
    arena memory = {0};
    tfvk_status status = option_texts(req, "data", &memory, &spec.data, err);
    if (status == TFVK_OK)
        status = dataset_open(&spec, out, err);
    arena_free(&memory);
    TRY(status);

    // Only text needs a tokenizer, so only now is it known whether the lack of one matters.
    return spec.tokenizer || out->has_ids ? TFVK_OK
                                          : request_tokenizer(req, saved, &spec.tokenizer, err);
}
