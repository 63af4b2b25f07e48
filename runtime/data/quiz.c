#include "data/quiz.h"

#include "base/folder.h"
#include "data/questions.h"
#include "io/encoding.h"

#include <ctype.h>
#include <string.h>

typedef struct quiz_reader {
    quiz *quiz;
    text_stream questions, labels;
    bool is_array;
    buffer text;
    id_list ids;
} quiz_reader;

static tfvk_status open_lines(const char *file, text_stream *s, bool *is_array, tfvk_error *err)
{
    TRY(text_stream_open(file, true, s, err));
    *is_array = bytes_start_with(bytes_trimmed(buffer_bytes(&s->text)), bytes_of("["));
    return *is_array ? array_to_lines(s, err) : TFVK_OK;
}

bool holds_questions(const char *file)
{
    text_stream s = {0};
    json_t *record = NULL;
    tfvk_error ignored;
    if (is_choice(file_extension(file).text, "jsonl|ndjson|json") && !is_pipe(file) &&
        open_lines(file, &s, &(bool){false}, &ignored) == TFVK_OK) {
        bytes rest = bytes_trimmed(buffer_bytes(&s.text));
        parse_record(take_until(&rest, '\n'), &record, &ignored);
    }
    const bool holds = is_question(record);
    json_decref(record);
    text_stream_close(&s);
    return holds;
}

static tfvk_status encode(quiz_reader *r, bytes text, tfvk_error *err)
{
    r->ids.count = 0;
    return tokenizer_encode_opened(&r->quiz->rows.tokenizer, (text_part){.text = text}, &r->ids,
                                   err);
}

// As the harness does, this encodes the question alone and with the choice, and takes the rest of
// the second. White space that ends the question belongs to the choice.
static tfvk_status add_choice(quiz_reader *r, bytes question, bytes answer, uint32_t line,
                              bool *is_cut, tfvk_error *err)
{
    dataset *d = &r->quiz->rows;
    corpus *c = &d->splits[SPLIT_TEST];
    const bytes parts[] = {question, bytes_of(" "), answer};
    r->text.size = 0;
    ARRAY_EACH (part, parts, COUNT_OF(parts))
        TRY(buffer_append(&r->text, *part, err));
    while (question.size && isspace(question.data[question.size - 1]))
        question.size--;
    TRY(encode(r, question, err));
    const size_t asked = r->ids.count, first = c->ids.count;
    ARRAY_EACH (id, r->ids.items, asked)
        TRY(ids_push(&c->ids, *id, err));
    TRY(encode(r, buffer_bytes(&r->text), err));
    if (!asked || r->ids.count <= asked)
        return FAIL_INPUT(err, "its question, or one of its choices, has no tokens");
    const size_t answered = r->ids.count - asked;
    if (answered > d->length)
        return FAIL_INPUT(err, "a choice has %zu tokens, and the context is %u", answered,
                          d->length);
    ARRAY_EACH (id, r->ids.items + asked, answered)
        TRY(ids_push(&c->ids, *id, err));
    const size_t kept = MIN(asked, d->length + 1 - answered);
    *is_cut |= kept < asked;
    const pair p = {.first = first + asked - kept,
                    .source_length = (uint32_t)kept,
                    .target_length = (uint32_t)answered,
                    .case_index = NO_TOKEN,
                    .line = line,
                    .answer_every = 1};
    return LIST_PUSH(&c->memory, c->pairs, p) ? TFVK_OK : FAIL_MEMORY(err);
}

static tfvk_status add_question(quiz_reader *r, const json_t *worded, uint32_t line,
                                tfvk_error *err)
{
    quiz *q = r->quiz;
    bool is_cut = false;
    JSON_EACH (each, json_object_get(worded, "choices")) {
        const bytes text = json_as_bytes(each);
        quiz_choice own = {.is_first = each_index == 0,
                           .is_right = (double)each_index == json_number_at(worded, "answer")};
        ARRAY_EACH (byte, text.data, text.size)
            own.characters += !is_continuation(*byte);
        TRY(add_choice(r, json_as_bytes(json_object_get(worded, "question")), text, line, &is_cut,
                       err));
        if (!LIST_PUSH(&q->rows.memory, q->choices, own))
            return FAIL_MEMORY(err);
    }
    q->questions++;
    q->cut += is_cut;
    return TFVK_OK;
}

static tfvk_status read_line(quiz_reader *r, bytes line, bytes answer, uint32_t number,
                             tfvk_error *err)
{
    json_t *record, *worded = NULL;
    tfvk_status status = parse_record(line, &record, err);
    if (status == TFVK_OK)
        status =
            word_question(record, text_format("%.*s", BYTES_PRINTED(answer)).text, &worded, err);
    if (status == TFVK_OK)
        status = add_question(r, worded, number, err);
    json_decref(record);
    json_decref(worded);
    return status;
}

// PIQA has the answers to NAME.jsonl in NAME-labels.lst.
static tfvk_status open_labels(quiz_reader *r, const char *file, tfvk_error *err)
{
    const char *ending = strstr(own_name(file), ".json");
    const path name = path_format("%.*s-labels.lst", ending ? (int)(ending - file) : 0, file);
    if (!ending || !path_exists(name.text))
        return TFVK_OK;
    TRY(text_stream_open(name.text, true, &r->labels, err));
    return text_stream_fill_whole(&r->labels, err);
}

static tfvk_status read_all(quiz_reader *r, const char *file, tfvk_error *err)
{
    TRY(open_lines(file, &r->questions, &r->is_array, err));
    TRY(text_stream_fill_whole(&r->questions, err));
    TRY(open_labels(r, file, err));
    const char *word = r->quiz->rows.splits[SPLIT_TEST].row_word = r->is_array ? "item" : "line";
    bytes rest = buffer_bytes(&r->questions.text),
          labels = bytes_trimmed(buffer_bytes(&r->labels.text));
    for (uint32_t number = 1; rest.size; number++) {
        const bytes line = bytes_trimmed(take_until(&rest, '\n'));
        if (line.size)
            TRY_IN(read_line(r, line, bytes_trimmed(take_until(&labels, '\n')), number, err), err,
                   "%s %u", word, number);
    }
    if (labels.size)
        return FAIL_INPUT(err, "the file of labels beside it has more lines than it has questions");
    return r->quiz->questions ? TFVK_OK : FAIL_INPUT(err, "it has no questions");
}

tfvk_status quiz_open(const char *file, const tokenizer *t, const tfvk_settings *settings,
                      uint32_t length, quiz *out, tfvk_error *err)
{
    *out = (quiz){.rows = {.has_tokenizer = true,
                           .has_pairs = true,
                           .length = length,
                           .window_start = NO_TOKEN,
                           .splits[SPLIT_TEST].name = file}};
    memset(out->rows.roles, 0xff, sizeof out->rows.roles);
    if (settings->task != TFVK_TASK_CAUSAL)
        return FAIL_INPUT(err, "multiple choice is scored with a model of task causal");
    TRY(tokenizer_copy(t, &out->rows.tokenizer, err));
    quiz_reader r = {.quiz = out};
    const tfvk_status status = read_all(&r, file, err);
    text_stream_close(&r.questions);
    text_stream_close(&r.labels);
    buffer_free(&r.text);
    ids_free(&r.ids);
    TRY_IN(status, err, "%s", file);
    return dataset_check(&out->rows, length, settings, err);
}
