// What the keys of the commands' results mean. The reference and Python's help are made from this.
#include "commands/commands.h"

#include "base/spelling.h"

#define STUDIES "sweep|compare"
#define RUNNING "run|bench|check|train|" STUDIES "|eval|generate|fill|tune|kernels"
#define OF_A_MODEL RUNNING "|export|params"

// KEY_interval and KEY_conclusion go with their KEY. `report` gives the results that it read.
static const struct {
    const char *commands, *keys, *meaning;
} rows[] = {
    {OF_A_MODEL, "block|spec|config", "the block's name, the block as typed, and its config.json"},
    {OF_A_MODEL, "parameters|trained_parameters", "all of them; and if some are frozen, the rest"},
    {OF_A_MODEL, "standard_parameters|saved",
     "the standard block's at the same settings, and the share of those that this one saves"},
    {OF_A_MODEL, "weights", "of a graft: `from`, and the tensors `loaded`, `new` and `left_out`"},
    {OF_A_MODEL, "note", "what the block said of its shape"},
    {RUNNING, "device|precision|recompute|batch|length", "where and how it ran"},

    {"run", "mode|data|steps|skipped_steps", "what ran, and the steps that overflowed f16"},
    {"run", "losses|loss_first|loss_last", "each step's, before its update"},
    {"run", "aux_loss_first|aux_loss_last", "what the block adds to the loss"},
    {"run", "tokens_per_second", "without the first two steps, which compile kernels"},
    {"run", "peak_device_bytes", "the working memory, the model's state and the inputs"},
    {"run", "launches", "with --dry-run, as are those below: of kernels, with the optimizer's"},
    {"run", "flops", "of products and attention; a causal mask halves attention's"},
    {"run", "bytes", "read and written, counting each operand once in each launch"},
    {"run", "activation_bytes", "the working memory, but for what borrows the gradients'"},
    {"run", "free_bytes|fits", "the memory that other programs leave, and whether the step fits"},

    {"bench", "mode|status|cause", "the case, and why it did not run"},
    {"bench", "workload", "its `name`, `version`, `batch`, `length` and `changes`"},
    {"bench|params", "varied", "the settings that were given as lists"},
    {"bench", "step_seconds|steps_per_sample|warm_up_steps|steady", "the samples, in order"},
    {"bench", "heat", "the group that it was timed in"},
    {"bench", "tokens_per_second|median_step_seconds", "medians"},
    {"bench", "speedup|settings_speedup",
     "against the first block, and against the same block at the first settings"},
    {"bench", "flops_per_token|peak_device_bytes|parameters_by_part", "its cost and size"},
    {"bench", "model_flops_per_token|utilization", "the FLOPs that count, over the ceiling"},
    {"bench", "watts|joules_per_token|clock_mhz|celsius", "the card's sensors"},
    {"bench", "noisy|clock_fell", "whether it got that warning"},
    {"bench", "date|system|commit|label|suite", "where it was measured, and the suite's version"},
    {"bench", "ceilings", "`flops_per_second`, `matrix_flops_per_second`, `bytes_per_second`"},
    {"bench", "parts",
     "`part`, `direction`, `launches`, `seconds`, `share`, `flops`, `bytes`, `arithmetic_share`, "
     "`matrix_share`, `bandwidth_share`"},
    {"bench", "kernels",
     "the same, slowest first, with `name`, `variant`, `fused`, `above_ceiling`"},
    {"bench", "kernel_clock", "`device` or `host`"},
    {"bench", "host", "under mpirun, the lowest rank on its host"},

    {"new", "name|folder|files|plugin", "what was written, and the plugin that it builds"},

    {"check", "checks", "each one's `name`, `passed`, `claim` and `fault`"},
    {"check", "activations", "the `rms` and the `largest` of each layer's output"},

    {"train", "out|recipe|ranks|steps|loss_last", "the run's folder, flags, processes and end"},
    {"train", "valid_loss|valid_perplexity|bits_per_byte|best_step", "of the best validation"},
    {"train", "validations", "all of them"},
    {"train", "seconds|mean_step_seconds|tokens_per_second", "its speed"},
    {"train", "peak_device_bytes", "the most that any rank held"},
    {"train", "waiting_share", "of a step, in which the device waited for other ranks"},
    {"train", "padding|rows_too_long", "the share of padding, and the chats left out"},
    {"train", "test|gen|valid|test_perplexity", "as `eval` scores; `valid` is for a classifier"},

    {STUDIES, "rank|lr|mean|interval", "its place, its best rate, and the validation loss there"},
    {STUDIES, "runs", "as `train`'s results, with `seed` and `status`"},
    {STUDIES, "values|rates", "what else was tuned, and all that was tried"},
    {STUDIES, "varied|fine_tuned|recipe", "the settings that were lists, and how it was trained"},
    {STUDIES, "mean_step_seconds|bits_per_byte|test_perplexity|pretrain_perplexity",
     "means over the seeds, as are those below"},
    {STUDIES, "test_accuracy|gen_accuracy", "of tokens"},
    {STUDIES, "valid_accuracy|valid_f1|valid_matthews|valid_spearman", "of a classifier"},
    {STUDIES, "test_exact_match|gen_exact_match|lexical_exact_match|structural_exact_match",
     "of pairs; the last two are of COGS's kinds of case"},
    {STUDIES, "gen_cases", "each case's `exact_match`"},

    {"compare", "baseline|equal|margin|size|typed", "its part in the comparison"},
    {"compare", "command_line|tokenizer|score_file", "what was asked for"},
    {"compare", "seeds|steps|step_tokens|flops|tokens_per_second", "of the runs with fresh seeds"},
    {"compare", "verdict|difference|speedup", "against the baseline"},
    {"compare", "differs_in", "each setting, with the baseline's value and its own"},
    {"compare", "accuracy|accuracy_norm|accuracy_difference|accuracy_norm_difference",
     "on the questions of --score"},
    {"compare", "fit", "at its largest size: `sizes`, `exponent` and `compute_ratio`"},

    {"eval", "data|trained_on", "the file, and whether the model was trained on it"},
    {"eval", "loss|perplexity|bits_per_byte|tokens", "over the targets"},
    {"eval", "accuracy", "the share of targets, rows or questions that it got right"},
    {"eval", "loss_by_position", "of text: the mean at each place in a window"},
    {"eval", "pairs|exact_match|cases|rows_too_long", "of pairs and chats"},
    {"eval", "rows|f1|matthews|pearson|spearman", "of a classifier"},
    {"eval", "questions|questions_cut|accuracy_norm", "of multiple choice"},
    {"eval", "gen", "of a probe: the same for its longer rows"},

    {"generate", "prompt|text|ids", "the last two without the prompt"},
    {"generate", "tokens_per_second", "without the first two steps"},
    {"fill", "position|candidates", "a mask, and each `token`, `id` and `probability` for it"},
    {"export", "out|model_type|dtype", "what was written"},
    {"tokenize", "file|vocab|ids", "a file's tokens"},
    {"tokenize", "mask|lengths", "of chats: 1 for each token in the loss, and each chat's tokens"},
    {"tokenize", "out|tokens|bits", "with --out"},
    {"prepare", "out|rows", "the folder, and the rows of each split"},
    {"params", "embedding_parameters|layer_parameters", "outside the layers, and in them"},
    {"params", "tensors", "each one's `name`, `shape` and `parameters`"},
    {"blocks", "name|help|path|options|defaults|model_types|example", "a plugin"},

    {"devices", "index|name|vendor|type|driver|uuid|vulkan", "which device it is"},
    {"devices", "usable|unusable|duplicate", "whether tfvk can use it, why not, and if it repeats"},
    {"devices", "memory_bytes|free_bytes|max_binding_bytes|shared_memory_bytes|subgroup_size",
     "its sizes"},
    {"devices", "matrices|unused_matrices|variants",
     "its matrix units, and the kernels it can run"},

    {"tune", "choices", "`problem`, `variant`, `tiling`, `splits`, `seconds`, and the default's"},
    {"tune", "rejected|file", "the candidates that failed, and where the choices are kept"},
    {"kernels", "name|variant|tiling|loads|fused|default", "which kernel it is"},
    {"kernels", "statistics|dump", "the driver's, and with --dump the name of its files"},
};

json_t *result_keys_json(const command *c)
{
    json_t *list = json_array();
    for (size_t i = 0; i < COUNT_OF(rows); i++)
        if (is_choice(c->name, rows[i].commands))
            json_array_append_new(list, json_pack("{s:s, s:s}", "keys", rows[i].keys, "help",
                                                  spell_options(rows[i].meaning).message));
    return list;
}
