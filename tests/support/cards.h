// Real cards' matrices and subgroups, emulated by tests/cards/matrices.glsl.
#pragma once

#include "support/fixture.h"

typedef enum card { RADEON, GEFORCE, BATTLEMAGE, ALCHEMIST, CARD_COUNT } card;

// Call it before the device opens. Below the validation layer, every binding then reaches to the
// end of its buffer, so that lavapipe's own bounds checks hide no stray access.
void prepare_for_cards(void);

const char *read_emulation(arena *memory, const char *name); // A file of tests/cards.

// Makes the fixture's target that card, with the matrix kernels forced.
void play_card(fixture *fx, card which, precision format);
