#include "job/data.h"

#include "job/saved_model.h"
#include "train/migration.h"

dataset_spec spec_for_saved(const checkpoint *saved)
{
    return (dataset_spec){.task = saved->blueprint.settings.task,
                          .classes = saved->blueprint.settings.classes,
                          .has_head = true,
                          .class_names = saved->class_names};
}

tfvk_status open_data(data_request wanted, dataset_spec spec, dataset *out, tfvk_error *err)
{
    const run_options *o = wanted.options;
    const checkpoint *saved = wanted.saved;
    *out = (dataset){0};
    if (!o->data.count)
        return FAIL_INPUT(
            err,
            "--data is missing: give a text file, or a folder with train, valid and test files");
    spec.data = o->data;
    spec.eval_tokens = o->eval_tokens;
    spec.reading = reading_options_of(o, wanted.req);
    if (json_object_get(wanted.resumed, "date"))
        spec.reading.date = text_format("%s", json_text_at(wanted.resumed, "date"));
    spec.reading.framing = saved ? saved->framing : SEPARATED;
    if (o->tokenizer || (saved && folder_has_tokenizer(saved->folder.text)))
        TRY(tokenizer_for(saved, o->tokenizer, wanted.req->listener, &spec.tokenizer, err));
    TRY(wanted.resumed ? dataset_open_as_before(spec, wanted.resumed, out, err)
                       : dataset_open(&spec, out, err));

    // Only text needs a tokenizer, so only now is it known whether the lack of one matters.
    return spec.tokenizer || out->has_ids
               ? TFVK_OK
               : tokenizer_for(saved, NULL, wanted.req->listener, &spec.tokenizer, err);
}
