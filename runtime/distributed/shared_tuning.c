#include "distributed/shared_tuning.h"

#include "compiler/codegen/tuning.h"

static bool is_for_same_card(const json_t *a, const json_t *b)
{
    return json_equal(json_object_get(a, "for"), json_object_get(b, "for"));
}

// Appends what the first rank with each card has, and gives the first with this rank's.
static tfvk_status gather(const mpi_world *ranks, json_t *own, json_t *by_card, uint32_t *first,
                          tfvk_error *err)
{
    for (uint32_t rank = 0; rank < rank_count(ranks); rank++) {
        json_t *heard;
        TRY(ranks_share_json(ranks, own, rank, &heard, err));
        bool is_new = true;
        JSON_EACH (earlier, by_card)
            is_new &= !is_for_same_card(earlier, heard);
        if (is_new)
            json_array_append(by_card, heard);
        if (is_new && is_for_same_card(own, heard))
            *first = rank;
        json_decref(heard);
    }
    return TFVK_OK;
}

tfvk_status ranks_first_with_card(const mpi_world *ranks, const target *t, bool *is_first,
                                  tfvk_error *err)
{
    json_t *own = json_pack("{s:o}", "for", tuning_identity(&t->device)), *by_card = json_array();
    uint32_t first = 0;
    const tfvk_status status = gather(ranks, own, by_card, &first, err);
    *is_first = first == rank_of(ranks);
    json_decref(by_card);
    json_decref(own);
    return status;
}

tfvk_status ranks_share_tuning(const mpi_world *ranks, target *t, arena *memory, json_t *others,
                               tfvk_error *err)
{
    if (!ranks)
        return TFVK_OK;
    json_t *own = tuning_json(t), *by_card = json_array();
    const tfvk_status status = gather(ranks, own, by_card, &(uint32_t){0}, err);
    JSON_EACH (each, by_card) {
        if (is_for_same_card(own, each))
            tuning_adopt_choices(t, memory, each);
        else
            json_array_append(others, each);
    }
    json_decref(by_card);
    json_decref(own);
    return status;
}
