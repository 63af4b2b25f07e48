// The optimizer's options, which the commands that train share.
#pragma once

#include "commands/request.h"
#include "train/optimizer.h"

enum { MAX_STEPS = 100000000, MAX_RATE = 1000 };

#define OPTIMIZER_NAMES "adamw|muon"

// Those that a recipe has only if they were given.
#define KEPT_OPTIMIZER_OPTIONS "optimizer|schedule|muon-lr|muon-momentum|muon-scale"

extern const option update_options[];

// Those, and --min-lr and --warmup. Set the rate and the defaults first.
tfvk_status parse_optimizer_options(const request *req, optimizer_options *o, tfvk_error *err);
