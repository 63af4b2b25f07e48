// AdamW's options, which the commands that train share.
#pragma once

#include "commands/request.h"
#include "train/optimizer.h"

enum { MAX_STEPS = 100000000, MAX_RATE = 1000 };

extern const option adamw_options[];

// Those, and --min-lr and --warmup. Set the rate and the defaults first.
tfvk_status parse_adamw_options(const request *req, optimizer_options *o, tfvk_error *err);
