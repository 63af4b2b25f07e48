// Generated tasks, each of which needs one skill. They are the same on every machine.
#pragma once

#include "data/corpus.h"
#include "data/splits.h"

#define PROBE_PREFIX "probe:"
#define PROBE_NAMES "recall|copy|parity"

bool is_probe(const char *data);

// One split of `data`, such as "probe:recall", as pairs. Those of SPLIT_GEN are longer than any
// other. Free the corpus whether or not this succeeds.
tfvk_status probe_generate(const char *data, split which, tokenizer *t, corpus *out,
                           tfvk_error *err);
