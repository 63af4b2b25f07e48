// When, where and how a result was made, with no name of a user or a host.
#pragma once

#include "config/request.h"

// Has date, command_line, system, commit and label.
json_t *provenance_json(const request *req);
json_t *command_line_json(const request *req);
