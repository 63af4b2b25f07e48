// Text to train on, one token to a byte.
#pragma once

#include "base/file.h"
#include "base/random.h"

// Zero is an empty corpus.
typedef struct corpus {
    bytes text;
    input_file file;
    arena memory;
} corpus;

// Reads a file, whatever its byte-order mark and line ends. Close it whether or not this succeeds.
tfvk_status corpus_open(const char *name, corpus *out, tfvk_error *err);

// At least `size` bytes of sentences from a small grammar: the same text on every machine.
// A vocabulary too small for ASCII takes each byte's remainder.
tfvk_status corpus_generate(size_t size, uint32_t vocab, corpus *out, tfvk_error *err);

void corpus_close(corpus *data);

// Fails unless the text has a window of `length` tokens, and all are below `vocab`.
tfvk_status corpus_check(const corpus *data, uint32_t length, uint32_t vocab, tfvk_error *err);

// Fills ids [rows, length] with windows drawn at random.
void corpus_sample(const corpus *data, rng stream, uint32_t rows, uint32_t length, uint32_t *ids);
