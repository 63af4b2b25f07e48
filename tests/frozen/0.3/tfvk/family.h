// How a block reads and writes one of transformers' model types. It is only tables: the runtime
// does the reading, the checking and the export. All of it must be static. Since ABI 2.
//
// Lists in a string have bars between their items.
#ifndef TFVK_FAMILY_H
#define TFVK_FAMILY_H

#include "plugin.h"

// It changes only training, which tfvk does its own way. `train` warns unless it is 0.
#define TFVK_KEY_TRAINING 1U
// It lists the layers that take a pattern's second choice. It must follow the number of layers.
#define TFVK_KEY_LAYER_LIST 2U

// One key of config.json. Values are written as a user would type them.
typedef struct tfvk_key {
    uint32_t struct_size;
    uint32_t flags; // TFVK_KEY_* bits.
    // Its names, which must agree. "a.b" is member b of the object a. Export writes the first.
    const char *theirs;
    const char *ours;  // A setting, or an option of the block. With NULL, it is only checked.
    const char *usual; // Its value where it is missing. With NULL, ours keeps its default.
    // The only values that it may have, each with ours if that differs: "relu|silu=swiglu".
    const char *values;
    // Our value for null, or "" to leave ours unset. With NULL, null counts as missing.
    const char *if_null;
    // The setting that our option stands for while it is unset, as it is after null. Export then
    // writes the setting's value.
    const char *if_unset;
} tfvk_key;

#define TFVK_KEY(...)                                                                              \
    {                                                                                              \
        .struct_size = sizeof(tfvk_key), __VA_ARGS__                                               \
    }

#define TFVK_TRANSPOSED 1U // Their weight is [in, out].
#define TFVK_LESS_ONE 2U   // They store each value less 1.
#define TFVK_COPY 4U       // Export writes it even if an earlier rule has written ours.
// These two are since ABI 3.
#define TFVK_FILTER 8U // Theirs is a Conv1d's [channels, 1, taps], and ours tfvk_convolve's.
#define TFVK_BARE 16U  // Their name is whole, with no ".weight".

#define TFVK_MAX_PIECES 3

// Where the parameters of one module are. Names are without ".weight" or ".bias", and '#' is the
// layer's number. Of several rules for a module, reading takes the first that fits, and export
// takes the first.
typedef struct tfvk_module {
    uint32_t struct_size;
    uint32_t flags; // TFVK_TRANSPOSED and the like.
    const char *ours;
    // Several are joined, row after row. With '*' for the expert's number, so are all the experts'.
    const char *theirs[TFVK_MAX_PIECES];
    // Settings or options that their rows are in proportion to; one that is 0 counts as the first.
    // With NULL, they are equal.
    const char *shares[TFVK_MAX_PIECES];
} tfvk_module;

#define TFVK_MODULE(...)                                                                           \
    {                                                                                              \
        .struct_size = sizeof(tfvk_module), __VA_ARGS__                                            \
    }

typedef struct tfvk_family {
    uint32_t struct_size;
    const char *model_type;
    const char *architectures; // Those whose head is ours. Export writes the first.
    const char *prefix;        // Which a model that was saved without its head lacks: "model."
    const char *fixed;         // Settings and options that it always has: "layout=post,task=masked"
    const tfvk_key *keys;      // Each of these two ends in {0}.
    const tfvk_module *modules;
    const char *harmless_keys; // They change no result. Any other key gets a warning.

    // Tensors that may go unused, where * stands for any text. Any other is refused.
    const char *derived_tensors; // Masks and the like, which follow from the config.
    const char *other_heads;     // They are left out, with a warning.
    // Set if transformers' AutoTokenizer uses this class for the type, whatever a folder says.
    const char *forced_tokenizer;
    // Since ABI 3. A model type that has this one as its text_config, and its tensors after the
    // prefix and "language_model.".
    const char *text_part_of;
} tfvk_family;

#define TFVK_FAMILY(...)                                                                           \
    {                                                                                              \
        .struct_size = sizeof(tfvk_family), __VA_ARGS__                                            \
    }

#endif
