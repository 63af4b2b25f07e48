#include "data/splits.h"

#include "base/folder.h"
#include "data/data_file.h"

#define DIGITS "0123456789"

// The files of one folder, and how their names are read.
typedef struct folder_files {
    name_list all;
    split_choice choice;
    const char *separators;
    bool takes_json;            // Where other files name the splits, a .json only describes them.
    bool has_glue[SPLIT_COUNT]; // A file with GLUE's own name for the split.
} folder_files;

static const char *const split_words[SPLIT_COUNT] = {"train|training", "valid|validation|val|dev",
                                                     "test", "gen"};
static const char *const longer_words[SPLIT_COUNT] = {
    "trainset|trainingset|traindata|trainingdata",
    "validset|validationset|valset|devset|validdata|validationdata|valdata|devdata",
    "testset|testdata|testing|testingset|testingdata", "genset"};
static const char *const glue_names[SPLIT_COUNT] = {
    "train.tsv", "dev.tsv|dev_matched.tsv", "test.tsv|test_matched.tsv", "dev_mismatched.tsv"};

static bool has_word(const char *name, const char *separators, const char *words)
{
    for (const char *word = name; *word; word += *word != '\0') {
        const int length = (int)strcspn(word, separators);
        if (is_choice(text_format("%.*s", length, word).text, words))
            return true;
        word += length;
    }
    return false;
}

// "wiki.valid.tokens" and "dev.tsv" are both valid files. SPLIT_COUNT if it is of no split.
static split named_split(const folder_files *f, const char *file)
{
    const label name = text_lowered(own_name(file));
    if (*name.text == '.' || (text_ends_with(name.text, ".json") && !f->takes_json) ||
        text_ends_with(name.text, "~") || text_ends_with(name.text, ".partial"))
        return SPLIT_COUNT;
    for (split which = 0; which < SPLIT_COUNT; which++)
        if (has_word(name.text, f->separators, split_words[which]) ||
            (f->choice.rules == AS_TODAY &&
             has_word(name.text, f->separators, longer_words[which])))
            return is_folder(file) ? SPLIT_COUNT : which;
    return SPLIT_COUNT;
}

// GLUE's folders also have such as dev_ids.tsv and msr_paraphrase_train.txt, and MNLI has two sets.
static split split_of(const folder_files *f, const char *file)
{
    for (split which = 0; which < SPLIT_COUNT; which++)
        if (f->has_glue[which] && is_choice(own_name(file), glue_names[which]))
            return which;
    const split named = named_split(f, file);
    return named != SPLIT_COUNT && f->has_glue[named] ? SPLIT_COUNT : named;
}

static bool has_split(const folder_files *f, split which)
{
    LIST_EACH (file, f->all)
        if (named_split(f, *file) == which)
            return true;
    return false;
}

bool are_shards(const char *a, const char *b)
{
    const bool differ = strcmp(a, b) != 0;
    while (*a && *b) {
        const size_t first = strspn(a, DIGITS), second = strspn(b, DIGITS);
        if (first ? !second : *a != *b)
            return false;
        a += first ? first : 1;
        b += first ? second : 1;
    }
    return differ && *a == *b;
}

static bool may_be_data(const char *file)
{
    const label name = text_lowered(own_name(file));
    const label stem = text_format("%.*s", (int)strcspn(name.text, "."), name.text);
    return *stem.text && !is_folder(file) &&
           !is_choice(stem.text, "readme|license|licence|merges|vocab|requirements") &&
           (is_choice(file_extension(file).text, "txt|jsonl|ndjson|tsv|csv|bin|parquet|arrow") ||
            text_ends_with(name.text, ".json.gz"));
}

static void look_over(folder_files *f)
{
    bool has_others = f->choice.rules != AS_TODAY;
    f->separators = "._- " DIGITS;
    LIST_EACH (file, f->all) {
        has_others = has_others || may_be_data(*file) || named_split(f, *file) != SPLIT_COUNT;
        for (split which = 0; which < SPLIT_COUNT; which++)
            f->has_glue[which] |=
                f->choice.labelled && is_choice(own_name(*file), glue_names[which]);
    }
    f->takes_json = !has_others;
    f->separators = "._- ";
    if (!has_split(f, SPLIT_TRAIN))
        f->separators = "._- " DIGITS;
}

// A file that names no split is about to be joined to others that name none.
static tfvk_status check_unnamed(const name_list *joined, const char *file, tfvk_error *err)
{
    static const char *const hints[] = {"train",    "test",     "eval",     "valid",
                                        "heldout",  "held_out", "held-out", "holdout",
                                        "hold_out", "hold-out", "unseen"};
    const char *both[] = {*joined->items, file};
    for (size_t i = 0; i < COUNT_OF(both) && !are_shards(both[0], both[1]); i++)
        ARRAY_EACH (hint, hints, COUNT_OF(hints))
            if (text_contains_ignoring_case(own_name(both[i]), *hint))
                return FAIL_INPUT(
                    err,
                    "it is not clear what %s is for, beside %s; put train, valid or "
                    "test in their names, or give each file to read as its own --data",
                    both[i], both[1 - i]);
    const path unpacked = path_format("%.*s", (int)(strlen(file) - strlen(".gz")), file);
    if (text_ends_in_any_case(file, ".gz") && path_exists(unpacked.text))
        return FAIL_INPUT(err, "%s and %s look like the same data; move one out of the folder",
                          unpacked.text, file);
    return TFVK_OK;
}

static tfvk_status check_joins(const folder_files *f, const name_list *joined, const char *file,
                               split which, tfvk_error *err)
{
    const bool is_named = split_of(f, file) == which;
    if (is_named ? !are_shards(*joined->items, file)
                 : strcmp(file_extension(*joined->items).text, file_extension(file).text) != 0)
        return FAIL_INPUT(err, "both %s and %s look like the %s file; move one out of the folder",
                          *joined->items, file, choice_name(SPLIT_NAMES, which).text);
    return is_named || f->choice.rules != AS_TODAY ? TFVK_OK : check_unnamed(joined, file, err);
}

// In a folder with no train file, the files that name no split are the data. `lists` is by split,
// and then has those that are left out.
static tfvk_status sort_files(const folder_files *f, split unnamed, arena *memory,
                              name_list lists[SPLIT_COUNT + 1], tfvk_error *err)
{
    const bool takes_unnamed =
        !has_split(f, SPLIT_TRAIN) &&
        !(unnamed == SPLIT_TEST && (has_split(f, SPLIT_TEST) || has_split(f, SPLIT_VALID)));
    LIST_EACH (file, f->all) {
        const split named = split_of(f, *file),
                    which = named == SPLIT_COUNT && takes_unnamed && may_be_data(*file) ? unnamed
                                                                                        : named;
        if (which != SPLIT_COUNT && lists[which].count)
            TRY(check_joins(f, &lists[which], *file, which, err));
        if (*own_name(*file) != '.' && !LIST_PUSH(memory, lists[which], *file))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

static tfvk_status add_folder(const char *folder, split_choice choice, split needed,
                              split_files *out, tfvk_error *err)
{
    folder_files f = {.choice = choice};
    name_list lists[SPLIT_COUNT + 1] = {0};
    TRY(folder_list(&out->memory, folder, "", &f.all, err));
    look_over(&f);
    TRY(sort_files(&f, needed, &out->memory, lists, err));
    const split taken = choice.for_scoring && !lists[SPLIT_TEST].count ? SPLIT_VALID : needed;
    if (!lists[taken].count)
        return FAIL_INPUT(err, "the folder %s has no file named like %s.txt", folder,
                          choice_name(SPLIT_NAMES, needed).text);
    for (split which = 0; which <= SPLIT_COUNT; which++) {
        name_list *list = which == taken                               ? &out->of[needed]
                          : which == SPLIT_COUNT || choice.for_scoring ? &out->left_out
                                                                       : &out->of[which];
        LIST_EACH (file, lists[which])
            if (!LIST_PUSH(&out->memory, *list, *file))
                return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}

tfvk_status find_splits(name_list data, split_choice choice, split_files *out, tfvk_error *err)
{
    *out = (split_files){0};
    const split needed = choice.for_scoring ? SPLIT_TEST : SPLIT_TRAIN;
    LIST_EACH (name, data) {
        if (is_folder(*name))
            TRY(add_folder(*name, choice, needed, out, err));
        else if (!LIST_PUSH(&out->memory, out->of[needed], *name))
            return FAIL_MEMORY(err);
    }
    return TFVK_OK;
}
