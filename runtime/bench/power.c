#include "bench/power.h"

#include "base/system.h"

#include <pthread.h>
#include <stdatomic.h>

#define READING_SECONDS 0.002

void power_meter_add(power_meter *m, double seconds, reading now)
{
    if (m->readings++ && now.joules > m->joules) {
        m->last_step_at = seconds;
        if (m->steps++ == 0) {
            m->first_step_at = seconds;
            m->first_joules = now.joules;
        }
    }
    m->joules = now.joules;
    m->watts_sum += now.watts;
}

double power_meter_watts(const power_meter *m)
{
    return m->steps > 1 ? (m->joules - m->first_joules) / (m->last_step_at - m->first_step_at)
                        : m->watts_sum / (double)m->readings;
}

typedef struct watch {
    const sensors *sensors;
    power_meter meter;
    atomic_bool is_over;
} watch;

static void *keep_reading(void *context)
{
    watch *w = context;
    for (; !w->is_over || !w->meter.readings; sleep_seconds(READING_SECONDS)) {
        const reading now = sensors_read(w->sensors);
        power_meter_add(&w->meter, clock_seconds(), now);
    }
    return NULL;
}

tfvk_status measure_power(const sensors *s, tfvk_status (*work)(void *context, tfvk_error *err),
                          void *context, double *watts, tfvk_error *err)
{
    watch w = {.sensors = s};
    pthread_t reader;
    if (pthread_create(&reader, NULL, keep_reading, &w) != 0)
        return FAIL(err, TFVK_ERR_SYSTEM, "cannot start a thread to read the card's power");
    const tfvk_status status = work(context, err);
    w.is_over = true;
    pthread_join(reader, NULL);
    *watts = power_meter_watts(&w.meter);
    return status;
}
