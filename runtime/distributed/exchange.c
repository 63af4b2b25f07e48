// Every rank starts the buckets in the same order, as MPI demands, whatever its own plan is like.
#include "distributed/exchange.h"

#include "base/system.h"

#include <string.h>
#include <unistd.h>

// With fewer, the link idles while the device computes. With many more, the bucket that is needed
// first comes later.
enum { GATHERS_AT_ONCE = 4 };

// MPI moves data only while it is called, and calling it without a pause would take a core.
enum { EAGER_CALLS = 100, NAP_MICROSECONDS = 50 };
#define SECONDS_BETWEEN_CALLS 5e-4

// ---- Waiting -----------------------------------------------------------------------------------

static void stop_idling(exchange *e)
{
    e->idle_seconds += e->idle_since > 0 ? clock_seconds() - e->idle_since : 0;
    e->idle_since = 0;
}

static void notice_idling(exchange *e, double patience)
{
    if (e->running && gpu_ends_within(e->running, patience)) {
        e->running = NULL;
        e->idle_since = clock_seconds();
    }
}

static tfvk_status advance_all(exchange *e, bool *any_left, tfvk_error *err)
{
    *any_left = false;
    ARRAY_EACH (l, e->lanes, e->count) {
        TRY(mpi_status(e->world->advance(&l->request), err));
        *any_left |= l->request != NULL;
    }
    return TFVK_OK;
}

static tfvk_status wait_for_device(exchange *e, gpu_program *program, tfvk_error *err)
{
    for (bool any_left = true; any_left && !gpu_ends_within(program, 0);) {
        TRY(advance_all(e, &any_left, err));
        gpu_ends_within(program, SECONDS_BETWEEN_CALLS);
    }
    TRY(gpu_wait(program, err));
    notice_idling(e, 0);
    return TFVK_OK;
}

static tfvk_status wait_for_ranks(exchange *e, const lane *l, tfvk_error *err)
{
    for (size_t calls = 0; l->request; calls++) {
        TRY(advance_all(e, &(bool){false}, err));
        if (l->request && e->running)
            notice_idling(e, SECONDS_BETWEEN_CALLS);
        else if (l->request && calls > EAGER_CALLS)
            usleep(NAP_MICROSECONDS);
    }
    return TFVK_OK;
}

// ---- A plan, in parts --------------------------------------------------------------------------

typedef struct running_plan {
    batch_plan *plan; // NULL while weights are only settled.
    size_t queued;    // Of its commands.
    gpu_program *latest;
} running_plan;

// Buckets come and go in order, so each counts as needed no later, and as done no sooner, than the
// next one.
static tfvk_status find_uses(const exchange *e, batch_plan *p, tfvk_error *err)
{
    const model *m = e->model;
    plan_part next = {.first = p->plan.schedule.order.count};
    if (!(p->bucket_uses = graph_alloc(&p->plan.graph, e->count, sizeof *p->bucket_uses)))
        return FAIL_MEMORY(err);
    for (size_t i = e->count; i-- > 0;) {
        const bucket *b = &m->layout.buckets.items[i];
        for (bank_part part = WEIGHTS; part <= NARROW_WEIGHTS; part++)
            next.first = MIN(next.first, plan_users(&p->plan, bucket_span(m, b, part)).first);
        next.end = MAX(next.end, plan_users(&p->plan, bucket_span(m, b, GRADIENTS)).end);
        p->bucket_uses[i] = next;
    }
    return TFVK_OK;
}

static tfvk_status queue_until(exchange *e, running_plan *run, size_t end, tfvk_error *err)
{
    if (!run->plan || end <= run->queued)
        return TFVK_OK;
    TRY(plan_part_program(&run->plan->plan, e->model->device, run->queued, end, &run->latest, err));
    stop_idling(e);
    run->queued = end;
    return gpu_submit_awaited(e->running = run->latest, err);
}

// ---- Weights -----------------------------------------------------------------------------------

static tfvk_status send_weights(exchange *e, lane *l, tfvk_error *err)
{
    TRY(wait_for_device(e, l->fetch_weights, err));
    return mpi_status(e->world->start_gather(l->weights, &l->request), err);
}

static tfvk_status store_weights(exchange *e, size_t index, tfvk_error *err)
{
    const lane *l = &e->lanes[index];
    const uint64_t size = e->model->layout.buckets.items[index].whole.size;
    TRY(wait_for_ranks(e, l, err));
    if (l->staging.size > size)
        narrow_floats(l->weights.data, size / sizeof(float), e->model->target->precision,
                      gpu_mapped(gpu_subspan(l->staging, size, 0)));
    return gpu_submit_awaited(l->store_weights, err);
}

// Each part of the plan is queued once its weights are there.
static tfvk_status take_weights(exchange *e, running_plan *run, tfvk_error *err)
{
    if (!e->update)
        return TFVK_OK;
    TRY(wait_for_device(e, e->update, err));
    e->update = NULL;
    ARRAY_EACH (l, e->lanes, e->count)
        TRY(gpu_submit_awaited(l->fetch_weights, err));
    for (size_t i = 0, sent = 0; i < e->count; i++) {
        for (; sent < MIN(i + GATHERS_AT_ONCE, e->count); sent++)
            TRY(send_weights(e, &e->lanes[sent], err));
        TRY(queue_until(e, run, run->plan ? run->plan->bucket_uses[i].first : 0, err));
        TRY(store_weights(e, i, err));
        TRY(wait_for_device(e, e->lanes[i].store_weights, err));
    }
    return TFVK_OK;
}

void exchange_after_update(exchange *e, gpu_program *update)
{
    stop_idling(e);
    e->running = e->update = e->world ? update : NULL;
}

tfvk_status exchange_settle(exchange *e, tfvk_error *err)
{
    TRY(take_weights(e, &(running_plan){0}, err));
    stop_idling(e);
    e->running = NULL;
    return TFVK_OK;
}

// ---- Gradients ---------------------------------------------------------------------------------

// In the order of the ranks, so that a job always gives the same bits. Gives the sum of squares.
static double add_up(const exchange *e, const lane *l)
{
    enum { RUN = PIECE_UNIT / sizeof(float) };
    const size_t count = (size_t)l->gradients.sizes[e->world->rank] * RUN;
    const float *pieces = l->received.data;
    float *sums = (float *)l->gradients.data + (size_t)l->gradients.starts[e->world->rank] * RUN;
    double squares[RUN] = {0}, total = 0;
    for (size_t first = 0; first < count; first += RUN) {
        float run[RUN] = {0};
        for (uint32_t rank = 0; rank < e->world->size; rank++)
            for (size_t i = 0; i < RUN; i++)
                run[i] += pieces[rank * count + first + i];
        for (size_t i = 0; i < RUN; i++)
            squares[i] += run[i] * run[i];
        memcpy(sums + first, run, sizeof run);
    }
    ARRAY_EACH (each, squares, RUN)
        total += *each;
    return total;
}

static tfvk_status sum_scalars(const exchange *e, double squares, tfvk_error *err)
{
    model_scalars own;
    TRY(gpu_read(e->model->scalars, &own, err));
    double sums[] = {own.loss_sum, own.aux_loss_sum, squares};
    TRY(ranks_sum(e->world, sums, COUNT_OF(sums), err));
    own.loss_sum = (float)sums[0];
    own.aux_loss_sum = (float)sums[1];
    own.gradient_squares = (float)sums[2];
    return gpu_write(e->model->scalars, &own, err);
}

// Sums the buckets that have come, from the last down to `first`. With `waits`, that is all.
static tfvk_status store_sums(exchange *e, size_t first, bool waits, size_t *unsummed,
                              double *squares, tfvk_error *err)
{
    for (; *unsummed > first && (waits || !e->lanes[*unsummed - 1].request); --*unsummed) {
        const lane *l = &e->lanes[*unsummed - 1];
        TRY(wait_for_ranks(e, l, err));
        *squares += add_up(e, l);
        TRY(gpu_submit_awaited(l->store_sums, err));
    }
    return TFVK_OK;
}

// The device has the next part of the plan queued while the host waits for one.
static tfvk_status send_gradients(exchange *e, running_plan *run, tfvk_error *err)
{
    const plan_part *uses = run->plan->bucket_uses;
    size_t unsummed = e->count;
    double squares = 0;
    TRY(queue_until(e, run, uses[e->count - 1].end, err));
    for (size_t end = e->count, first; end > 0; end = first) {
        gpu_program *maker = run->latest;
        for (first = end - 1; first > 0 && uses[first - 1].end <= run->queued;)
            first--;
        TRY(queue_until(e, run, first ? uses[first - 1].end : run->plan->plan.schedule.order.count,
                        err));
        TRY(maker ? wait_for_device(e, maker, err) : TFVK_OK);
        for (size_t i = end; i-- > first;)
            TRY(gpu_submit_awaited(e->lanes[i].fetch_gradients, err));
        for (size_t i = end; i-- > first;) {
            lane *l = &e->lanes[i];
            TRY(wait_for_device(e, l->fetch_gradients, err));
            TRY(mpi_status(e->world->start_scatter(l->gradients, l->received, &l->request), err));
        }
        TRY(store_sums(e, first, first == 0, &unsummed, &squares, err));
    }
    ARRAY_EACH (l, e->lanes, e->count)
        TRY(wait_for_device(e, l->store_sums, err));
    return sum_scalars(e, squares, err);
}

tfvk_status exchange_run(exchange *e, batch_plan *p, bool is_last, tfvk_error *err)
{
    running_plan run = {.plan = p};
    TRY(p->bucket_uses ? TFVK_OK : find_uses(e, p, err));
    TRY(take_weights(e, &run, err));
    if (is_last)
        return send_gradients(e, &run, err);
    TRY(queue_until(e, &run, p->plan.schedule.order.count, err));
    e->running = NULL; // The next batch may need another plan, and so drop this one.
    return TFVK_OK;
}
