#include "data/tasks/grammar.h"

#include "base/numbers.h"

#define PICK(stream, words) ((words)[rng_below(stream, COUNT_OF(words))])

// In a pattern, a digit stands for one of the words drawn for the sentence.
enum { PEOPLE = '0', OTHERS, QUALITY, THING, ACTION, PLACE, TIME };

static const char *const patterns[] = {
    "The 0 4s the 2 3 5.",
    "The 0s 4 the 3s 6.",
    "Does the 0 4 the 3 5? Yes, the 0 4s it 6.",
    "When the 0s 4 the 2 3, the 1 waits 5.",
    "The 1 asks for the 2 3, and the 0 4s that 3 6.",
    "No 0 4s the 3s 5, but the 1s 4 them 6.",
};
static const char *const people[] = {"pilot",  "baker",    "sailor", "weaver",
                                     "keeper", "merchant", "diver",  "clerk"};
static const char *const qualities[] = {"heavy",  "green",  "salted", "narrow",
                                        "broken", "bright", "wooden", "old"};
static const char *const things[] = {"lantern", "net",    "barrel", "chart",
                                     "rope",    "anchor", "basket", "sail"};
static const char *const actions[] = {"mend", "lift", "paint", "count",
                                      "sell", "hide", "weigh", "find"};
static const char *const places[] = {"on the pier", "in the market", "under the bridge",
                                     "by the lighthouse", "at the gate"};
static const char *const times[] = {"at dawn", "before the tide", "every winter", "after the storm",
                                    "at noon"};

size_t grammar_sentence(rng *stream, char text[GRAMMAR_MAX_SENTENCE])
{
    const char *words[TIME - PEOPLE + 1];
    words[0] = PICK(stream, people);
    words[OTHERS - PEOPLE] = PICK(stream, people);
    words[QUALITY - PEOPLE] = PICK(stream, qualities);
    words[THING - PEOPLE] = PICK(stream, things);
    words[ACTION - PEOPLE] = PICK(stream, actions);
    words[PLACE - PEOPLE] = PICK(stream, places);
    words[TIME - PEOPLE] = PICK(stream, times);

    size_t length = 0;
    for (const char *c = PICK(stream, patterns); *c; c++) {
        if (*c < PEOPLE || *c > TIME) {
            text[length++] = *c;
            continue;
        }
        for (const char *letter = words[*c - PEOPLE]; *letter; letter++)
            text[length++] = *letter;
    }
    text[length++] = '\n';
    return length;
}
