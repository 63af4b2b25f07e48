// What a classifier says of each row, as a file.
#pragma once

#include "config/request.h"
#include "train/evaluate.h"

tfvk_status check_predictions_file(const request *req, tfvk_error *err); // --predictions, if given.

// A line for each row, in their order: its index from 0, and the prediction. The TSV is as GLUE
// takes it. The others also have the probability of a class.
tfvk_status write_predictions(const char *name, const dataset *d, const corpus *c, const score *s,
                              tfvk_error *err);
