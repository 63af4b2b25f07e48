// The benchmark behind the ratios between blocks in docs/performance.md. Models take single steps
// in turn, so that a machine's changing load falls on all alike.
#include "base/system.h"
#include "hardware.h"
#include "output.h"
#include "train/trainer.h"

#include <stdlib.h>

enum { WARM_UP_ROUNDS = 2, MAX_ROUNDS = 10000 };

typedef struct contender {
    model model;
    trainer trainer;
    double *seconds, *ratios; // By round; a ratio is the first model's time over this one's.
} contender;

static void fill(void *context, rng stream, uint32_t batch, uint32_t length, uint32_t *windows)
{
    const model *m = context;
    for (size_t i = 0; i < (size_t)batch * (length + 1); i++)
        windows[i] = (uint32_t)rng_below(&stream, m->blueprint->settings.vocab);
}

static tfvk_status enter(contender *c, const subject *s, hardware *h, uint64_t rounds,
                         tfvk_error *err)
{
    const trainer_options options = {{s->batch, s->blueprint->settings.context, true},
                                     optimizer_defaults()};
    if (!(c->seconds = ARENA_NEW(&h->memory, double, rounds)) ||
        !(c->ratios = ARENA_NEW(&h->memory, double, rounds)))
        return FAIL_MEMORY(err);
    TRY(model_create(s->blueprint, h->device, &h->target, FOR_TRAINING, &c->model, err));
    TRY(model_initialize(&c->model, 0, 0, err));
    TRY(trainer_create(&c->model, &options, &c->trainer, err));
    return trainer_run(&c->trainer, WARM_UP_ROUNDS, &(trainer_hooks){fill, .context = &c->model},
                       err);
}

static int rising(const void *a, const void *b)
{
    return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static tfvk_status race(const subjects *set, hardware *h, contender *all, uint64_t rounds,
                        tfvk_error *err)
{
    const size_t count = set->list.count;
    for (size_t i = 0; i < count; i++)
        TRY(enter(&all[i], &set->list.items[i], h, rounds, err));
    for (uint64_t round = 0; round < rounds; round++) {
        for (size_t turn = 0; turn < count; turn++) {
            contender *c = &all[round % 2 ? count - 1 - turn : turn];
            const pass_options *shape = &c->trainer.pass.options;
            const double start = clock_seconds();
            TRY(trainer_run(&c->trainer, 1, &(trainer_hooks){fill, .context = &c->model}, err));
            c->seconds[round] = (clock_seconds() - start) / shape->batch / shape->length;
        }
        for (size_t i = 0; i < count; i++)
            all[i].ratios[round] = all[0].seconds[round] / all[i].seconds[round];
    }

    printf("%s, %s\n", h->target.device.name, h->target.device.driver);
    for (size_t i = 0; i < count; i++) {
        qsort(all[i].seconds, rounds, sizeof(double), rising);
        qsort(all[i].ratios, rounds, sizeof(double), rising);
        printf("%-32s %8.0f tokens/s, %.3f of the first (quartiles %.3f to %.3f)\n",
               set->list.items[i].title, 1 / all[i].seconds[rounds / 2], all[i].ratios[rounds / 2],
               all[i].ratios[rounds / 4], all[i].ratios[rounds - 1 - rounds / 4]);
    }
    return TFVK_OK;
}

static tfvk_status alternate(const arguments *args, hardware *h, const subjects *set,
                             json_t *results, tfvk_error *err)
{
    (void)results;
    uint64_t rounds = 21;
    TRY(argument_integer(args, "rounds", 1, MAX_ROUNDS, &rounds, err));
    contender *all = ARENA_NEW(&h->memory, contender, set->list.count);
    if (!all)
        return FAIL_MEMORY(err);
    const tfvk_status status = race(set, h, all, rounds, err);
    for (size_t i = 0; i < set->list.count; i++) {
        trainer_destroy(&all[i].trainer);
        model_destroy(&all[i].model);
    }
    return status;
}

int main(int argc, char **argv)
{
    static const flag flags[] = {{"rounds", "N", "steps for each model (21)"}, {0}};
    static const command self = {
        "alternate",
        "Times models' training steps in turn",
        "tfvk-alternate --block standard --block simplified",
        {{"Benchmark", flags}, MODEL_FLAG_GROUPS, {"Device", device_flags}}};
    arguments args;
    tfvk_error err;
    tfvk_status status = arguments_parse(&self, argc, argv, &args, &err);
    if (status == TFVK_OK && argument_text(&args, "help"))
        print_command_help(&self);
    else if (status == TFVK_OK)
        status = with_hardware(&args, (gpu_options){0}, alternate, &err);
    if (status != TFVK_OK)
        complain("error", "%s", err.message);
    arena_free(&args.memory);
    return status != TFVK_OK;
}
