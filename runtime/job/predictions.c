#include "job/predictions.h"

#include "base/folder.h"
#include "checkpoint/classes.h"
#include "report/escape.h"

#include <math.h>

tfvk_status check_predictions_file(const request *req, tfvk_error *err)
{
    const char *name = option_text(req, "predictions");
    if (name &&
        (!is_choice(file_extension(name).text, "tsv|csv|jsonl") || text_ends_with(name, ".gz")))
        return FAIL_INPUT(err, "--predictions %s does not end in .tsv, .csv or .jsonl", name);
    return option_output(req, "predictions", err);
}

static void write_row(FILE *stream, const char *format, size_t index, json_t *said,
                      double probability)
{
    if (!strcmp(format, "jsonl")) {
        json_t *line = json_pack("{s:o, s:O, s:o}", "index", json_count(index), "prediction", said,
                                 "probability", json_number(probability));
        json_dumpf(line, stream, JSON_REAL_PRECISION(7));
        json_decref(line);
    } else {
        const label number = text_format("%.7g", json_number_value(said));
        const char *text = json_is_string(said) ? json_string_value(said) : number.text;
        fprintf(stream, *format == 't' ? "%zu\t" : "%zu,", index);
        write_csv_cell(stream, text,
                       parse_number(text, -INFINITY, INFINITY, &(double){0}, &(tfvk_error){0}) ==
                           TFVK_OK);
        if (*format == 'c' && !isnan(probability))
            fprintf(stream, ",%.7g", probability);
    }
    fputc('\n', stream);
}

tfvk_status write_predictions(const char *name, const dataset *d, const corpus *c, const score *s,
                              tfvk_error *err)
{
    const label format = file_extension(name);
    for (size_t i = 0; i < c->pairs.count; i++)
        if (!isfinite(s->predicted[i] + s->probabilities[i]))
            return FAIL(err, TFVK_ERR_RESULT, "the prediction for %s %u of %s is not finite",
                        c->row_word, c->pairs.items[i].line, c->name);
    output_file file;
    LIST_EACH (input, d->marks)
        TRY(refuse_overwriting("--predictions", name, input->file, err));
    TRY(file_create(name, &file, err));
    if (!strcmp(format.text, "tsv"))
        fputs("index\tprediction\n", file.stream);
    if (!strcmp(format.text, "csv"))
        fputs(d->classes > 1 ? "index,prediction,probability\n" : "index,prediction\n",
              file.stream);
    for (size_t i = 0; i < c->pairs.count; i++) {
        json_t *said = d->classes > 1 ? class_name(d->class_names, (size_t)s->predicted[i])
                                      : json_number(s->predicted[i]);
        write_row(file.stream, format.text, i, said, d->classes > 1 ? s->probabilities[i] : NAN);
        json_decref(said);
    }
    return file_commit(&file, err);
}
