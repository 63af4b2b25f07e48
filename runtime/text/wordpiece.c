// WordPiece: a word is cut into the longest pieces that the vocabulary has, or else is unknown.
#include "text/subwords.h"
#include "text/unicode.h"

// Takes the longest piece off the rest of a word. Gives NO_TOKEN if there is none.
static tfvk_status take_piece(encoder *e, bytes word, bytes *rest, uint32_t *id, tfvk_error *err)
{
    bytes piece = *rest;
    for (; piece.size; take_last_character(&piece)) {
        TRY(find_part(e, word, piece, id, err));
        if (*id != NO_TOKEN)
            break;
    }
    *rest = bytes_after(*rest, piece.size);
    return TFVK_OK;
}

tfvk_status wordpiece_encode(encoder *e, bytes word, tfvk_error *err)
{
    const size_t first = e->ids->count;
    size_t characters = 0;
    ARRAY_EACH (byte, word.data, word.size)
        characters += !is_continuation(*byte);
    bool is_known = characters <= e->subwords->longest_word;
    for (bytes rest = word; is_known && rest.size;) {
        uint32_t id = NO_TOKEN;
        TRY(take_piece(e, word, &rest, &id, err));
        TRY(ids_push(e->ids, id, err));
        is_known = id != NO_TOKEN;
    }
    if (is_known)
        return TFVK_OK;
    e->ids->count = first;
    return ids_push(e->ids, e->subwords->roles[ROLE_UNKNOWN], err);
}
