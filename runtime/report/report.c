#include "report/report.h"
#include "base/folder.h"
#include "base/native.h"

#include <string.h>

static const char *mode_title(const char *mode)
{
    return !strcmp(mode, "train")    ? "Training"
           : !strcmp(mode, "infer")  ? "Inference"
           : !strcmp(mode, "decode") ? "Decoding"
                                     : mode;
}

bool has_several_devices(const comparison *c)
{
    LIST_EACH (m, *c)
        if ((*m)->device != c->items[0]->device)
            return true;
    return false;
}

path comparison_title(const comparison *c)
{
    const measurement *first = c->items[0];
    return path_format("%s in %s: workload %s", mode_title(first->mode), first->precision,
                       first->workload);
}

// Names each device that has a result in which the key is true.
static void say_of_devices(page *p, const comparison *c, const char *key, const char *what)
{
    path devices = {""};
    const char *last = NULL;
    LIST_EACH (m, *c)
        if ((*m)->device != last && json_switch_at((*m)->json, key, false)) {
            devices = path_format("%s%s%s", devices.text, last ? "; " : "", (*m)->device);
            last = (*m)->device;
        }
    if (last)
        page_paragraph(p, "%s: %s", what, devices.text);
}

static bool fail_alike(const measurement *a, const measurement *b)
{
    return !a->timed && !b->timed && a->device == b->device &&
           !strcmp(json_text_at(a->json, "cause"), json_text_at(b->json, "cause"));
}

static void add_caveats(page *p, const comparison *c)
{
    path models = {""};
    LIST_EACH (each, *c) {
        const measurement *m = *each;
        if (m->timed && json_is_false(json_object_get(m->json, "steady")))
            page_paragraph(p, "Still speeding up when its warm-up ended: %s on %s", m->model,
                           m->device);
        if (m->timed)
            continue;
        models = path_format("%s%s%s", models.text, *models.text ? ", " : "", m->model);
        if (each + 1 < c->items + c->count && fail_alike(m, each[1]))
            continue;
        page_paragraph(p, "Not timed, and in no ratio: %s on %s (%s): %s", models.text, m->device,
                       json_text_at(m->json, "status"), json_text_at(m->json, "cause"));
        models = (path){""};
    }
    say_of_devices(p, c, "noisy", "Timed on a noisy machine");
    say_of_devices(p, c, "clock_fell", "The clock fell while it was timed");
}

static void add_comparison(page *p, const comparison *c)
{
    page_heading(p, 2, "%s", comparison_title(c).text);
    add_speed_table(p, c);
    add_caveats(p, c);
    page_fold(p, "Parameters, and where the time goes");
    add_model_charts(p, c);
    add_kernel_charts(p, c);
    add_parts_table(p, c);
    add_kernels_table(p, c);
    page_end_fold(p);
}

static void say_what_is_kept_apart(page *p, const measurement_list *all)
{
    bool workloads = false, precisions = false;
    LIST_EACH (m, *all) {
        workloads |= strcmp(m->workload, all->items->workload) != 0;
        precisions |= strcmp(m->precision, all->items->precision) != 0;
    }
    if (workloads || precisions)
        page_paragraph(p,
                       "These results differ in %s, so they did not do the same work. Each kind "
                       "has its own section, and no ratio crosses sections.",
                       !precisions ? "workload"
                       : workloads ? "workload and precision"
                                   : "precision");
}

// Gives none if memory runs out.
static comparison_list list_comparisons(page *p, arena *memory, const measurement_list *all)
{
    comparison_list groups = {0};
    LIST_EACH (each, *all) {
        const measurement *m = each;
        size_t at = 0;
        while (at < groups.count && !are_comparable(groups.items[at].items[0], m))
            at++;
        if ((at == groups.count && !LIST_PUSH(memory, groups, (comparison){0})) ||
            !LIST_PUSH(memory, groups.items[at], m)) {
            (void)FAIL_MEMORY(&p->error);
            return (comparison_list){0};
        }
    }
    return groups;
}

static bool is_one_suite(const measurement_list *all)
{
    LIST_EACH (m, *all)
        if (!(json_number_at(m->json, "suite") == json_number_at(all->items->json, "suite")))
            return false;
    return true;
}

static void add_benchmarks(page *p, const findings *all, arena *memory)
{
    const comparison_list groups = list_comparisons(p, memory, &all->measurements);
    add_speed_summary(p, &groups);
    if (p->format == AS_TEXT && is_one_suite(&all->measurements)) {
        add_suite_table(p, &all->measurements);
        return;
    }
    LIST_EACH (c, groups)
        add_throughput_chart(p, c);
    page_heading(p, 2, "Devices");
    add_devices_table(p, all);
    say_what_is_kept_apart(p, &all->measurements);
    LIST_EACH (c, groups)
        add_comparison(p, c);
    page_paragraph(p,
                   "Figures are medians, with 95%% confidence intervals. Kernels were timed in a "
                   "run of their own.");
}

static void add_sweeps(page *p, const measurement_list *all, arena *memory)
{
    const comparison_list groups = list_comparisons(p, memory, all);
    say_what_is_kept_apart(p, all);
    LIST_EACH (c, groups)
        add_sweep(p, c);
}

static tfvk_status write_page(findings *all, page_format format, FILE *stream, const char *figures,
                              tfvk_error *err)
{
    TRY(findings_name_devices(all, err));
    const int kinds = !!all->measurements.count + !!all->sweeps.count + !!all->compared.count +
                      !!all->logs.count + !!all->counts.count;
    if (format == AS_CSV && kinds > 1)
        return FAIL_INPUT(err, "one sheet holds benchmarks or sweeps or comparisons or runs or "
                               "counts; make one for each");
    page p = page_begin(format, stream, "Transformer blocks, measured by tfvk");
    p.figures = figures;
    add_counts(&p, all);
    if (format == AS_CSV) {
        if (all->sweeps.count || all->compared.count)
            add_sweep_sheet(&p, all->sweeps.count ? &all->sweeps : &all->compared);
        else if (!all->counts.count)
            (all->logs.count ? add_run_sheet : add_speed_sheet)(&p, all);
        return page_end(&p, err);
    }
    add_verdicts(&p, &all->compared);
    LIST_EACH (log, all->logs)
        add_run(&p, *log);
    arena memory = {0};
    if (all->measurements.count)
        add_benchmarks(&p, all, &memory);
    add_sweeps(&p, &all->sweeps, &memory);
    arena_free(&memory);
    return page_end(&p, err);
}

tfvk_status report_write(findings *all, page_format format, FILE *stream, tfvk_error *err)
{
    return write_page(all, format, stream, NULL, err);
}

tfvk_status report_save(findings *all, page_format format, const char *name, tfvk_error *err)
{
    output_file file;
    TRY(file_create(name, &file, err));
    tfvk_status status = report_write(all, format, file.stream, err);
    if (status == TFVK_OK)
        status = file_commit(&file, err);
    file_discard(&file);
    return status;
}

tfvk_status report_figures(findings *all, const char *folder, tfvk_error *err)
{
    TRY(folder_create(folder, err));
    return write_page(all, AS_SVG, NULL, folder, err);
}

tfvk_status report_text(findings *all, page_format format, char **text, tfvk_error *err)
{
    memory_file out;
    FILE *stream = open_memory_file(&out);
    return memory_file_finish(&out, stream ? report_write(all, format, stream, err) : TFVK_OK, text,
                              err);
}
