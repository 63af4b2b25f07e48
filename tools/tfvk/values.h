// Reading the library's JSON, and writing its numbers for people.
#pragma once

#include <jansson.h>
#include <stdbool.h>

// An object's member; or "", NaN and false if it is missing.
const char *text_at(const json_t *object, const char *key);
double number_at(const json_t *object, const char *key);
bool is_set(const json_t *object, const char *key);

// Declares `item`, and gives it each element of an array in turn.
#define EACH_ITEM(item, array)                                                                     \
    for (size_t item##_index = 0; item##_index < json_array_size(array); item##_index++)           \
        for (json_t * (item) = json_array_get(array, item##_index); (item); (item) = NULL)

// A short string that is returned by value.
typedef struct words {
    char text[64];
} words;

words count_words(double count);        // 124,439,808
words size_words(double bytes);         // 147.2 MiB
words value_words(const json_t *value); // As a user would type it.
