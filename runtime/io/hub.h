// Models that Hugging Face's tools have downloaded. tfvk itself downloads nothing.
#pragma once

#include "base/file.h"

// A name such as ORG/NAME or ORG/NAME@REVISION becomes its folder in the user's cache. A path
// that exists, or that could be no such name, is given back as it is.
tfvk_status hub_resolve(const char *name, path *out, tfvk_error *err);
