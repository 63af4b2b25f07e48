// AdamW's flags, which the commands that train share.
#pragma once

#include "arguments.h"
#include "train/optimizer.h"

enum { MAX_STEPS = 100000000, MAX_RATE = 1000 };

extern const flag optimizer_flags[];

// Those, and --min-lr and --warmup. Set the rate and the defaults first.
tfvk_status parse_optimizer(const arguments *args, optimizer_options *o, tfvk_error *err);
