// A block's calls, as statements of PyTorch.
#pragma once

#include "blocks/recorder.h"
#include "model/blueprint.h"

// In a statement's text, one of these and a number stand for an earlier statement's value.
enum {
    AS_ARGUMENT = 1,
    AS_RECEIVER, // It needs brackets if it has an operator.
    AS_OPERAND,  // The same, and a plain number will do for a constant.
    END_OF_NUMBER
};

typedef enum statement_form {
    CALL,           // It may be written into its only reader, and left out if it has none.
    OPERATOR,       // The same.
    STEP,           // It stays where it is.
    EFFECT,         // The same, with no value.
    OPENS_FUNCTION, // Its value is the function's argument.
    RETURNS,
} statement_form;

typedef struct statement {
    statement_form form;
    const char *text;
    const char *name; // That the block gave its value; or NULL.
} statement;

// A layer, or one of the block's other callbacks.
typedef struct transcribed_function {
    const char *kind;   // "embedded", "layer" or "logits".
    const char *prefix; // Of its parameters' names.
    LIST(statement) statements;
} transcribed_function;

// Zero is an empty one.
typedef struct transcript {
    recorder recorder; // First, so that a plugin's pointer is the transcript's.
    graph graph;
    uint32_t batch, length;
    LIST(transcribed_function) functions;
    name_list twins;       // The source of custom operations in PyTorch.
    LIST(uint32_t) pools;  // How many tokens pooled keys stand for.
    LIST(uint64_t) makers; // By tensor id: the number of its function << 32 | its statement's.
} transcript;

// Free its graph whether or not this succeeds.
tfvk_status transcribe(const blueprint *b, uint32_t batch, uint32_t length, transcript *out,
                       tfvk_error *err);

// Records at several sizes, and writes the numbers that change as formulas of run.batch and
// run.length. If the block's length fits none, `least_length` is the one that it must be run at.
tfvk_status transcribe_for_any_size(const blueprint *b, transcript *out, uint32_t *least_length,
                                    tfvk_error *err);

// ---- For spelling.c ----------------------------------------------------------------------------

extern const tfvk_host spelling_calls;

static inline transcript *transcript_of(tfvk_rec *rec)
{
    return (transcript *)rec;
}

// Texts last as long as the transcript, and are "" after a failure.
PRINTF_LIKE(2) const char *spell(tfvk_rec *rec, const char *format, ...);
const char *quoted(tfvk_rec *rec, const char *text); // As a Python string.
const char *reference_to(tfvk_rec *rec, int use, tfvk_tensor x);

// Gives the handle that the block is to have for the result.
tfvk_tensor add_statement(tfvk_rec *rec, statement s, tfvk_tensor result);
