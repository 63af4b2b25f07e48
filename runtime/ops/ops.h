// All the operations. Each has a folder: NAME.c checks shapes, appends nodes and derives gradients,
// and lower.c turns those nodes into launches. Its shaders are in shaders/NAME.
//
// Each op_ function returns its result, or NULL once the graph has failed.
#pragma once

#include "ops/attention/attention.h"
#include "ops/channels/channels.h"
#include "ops/custom/custom.h"
#include "ops/elementwise/elementwise.h"
#include "ops/embedding/embedding.h"
#include "ops/experts/experts.h"
#include "ops/layout/layout.h"
#include "ops/loss/loss.h"
#include "ops/matmul/matmul.h"
#include "ops/norm/norm.h"
#include "ops/positions/positions.h"
#include "ops/recurrence/recurrence.h"
#include "ops/small/small.h"
#include "ops/sum/sum.h"
#include "ops/tokens/tokens.h"
