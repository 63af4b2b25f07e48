// `tfvk report`, on invented devices.
#include "support/command.h"

typedef struct invented {
    const char *device, *spec, *precision;
    double speed;
    int layers, version;
    const char *driver, *uuid, *label, *keys;
} invented;

static path result_text(invented r)
{
    return path_format(
        "{\"tfvk\": \"0.1.0\", \"format_version\": 1, \"command\": \"bench\", \"results\": [{\n"
        "%s\"spec\": \"%s\", \"config\": {\"layers\": %d}, \"parameters\": 1000, \"mode\": "
        "\"train\",\n"
        "\"precision\": \"%s\", \"status\": \"ok\", \"parameters_by_part\": {\"ffn\": 1000},\n"
        "\"device\": {\"name\": \"%s\", \"vendor\": \"Acme\", \"type\": \"discrete\", \"driver\": "
        "\"%s\", \"uuid\": \"%s\"}, \"label\": \"%s\",\n"
        "\"workload\": {\"name\": \"wide\", \"version\": %d, \"batch\": 8, \"length\": 512, "
        "\"changes\": {}},\n"
        "\"tokens_per_second\": %g, \"tokens_per_second_interval\": [%g, %g], \"step_seconds\": "
        "[1],\n"
        "\"median_step_seconds\": 1, \"median_step_seconds_interval\": [1, 1], \"parts\": [],\n"
        "\"ceilings\": {\"flops_per_second\": 1e12, \"bytes_per_second\": 1e11}, \"kernels\": [\n"
        "{\"name\": \"%s\", \"part\": \"ffn\", \"seconds\": 1, \"flops\": 1e11, \"bytes\": "
        "1e9}]}]}\n",
        r.keys ? r.keys : "", r.spec ? r.spec : "standard", r.layers ? r.layers : 4,
        r.precision ? r.precision : "f32", r.device, r.driver ? r.driver : "1",
        r.uuid ? r.uuid : "", r.label ? r.label : "", r.version + 1, r.speed, 0.99 * r.speed,
        1.01 * r.speed, r.spec ? r.spec : "matmul");
}

static path write_result(const char *name, invented r)
{
    const path text = result_text(r);
    return write_scratch(name, text.text, strlen(text.text));
}

static const char *report_on(const char *format, invented first, invented second)
{
    const outcome result =
        tfvk("report --format %s '%s' '%s'", format, write_result("1.json", first).text,
             write_result("2.json", second).text);
    assert_int_equal(result.status, 0);
    return result.out;
}

static const invented slow = {.device = "Slow", .speed = 1000};

static void one_model_on_two_devices_gets_a_ratio(void **state)
{
    (void)state;
    assert_contains(report_on("txt", slow, (invented){.device = "Fast", .speed = 3000}),
                    "3.00 (2.94 to 3.06), faster");
    assert_contains(report_on("md", slow, (invented){.device = "Twin", .speed = 1000}),
                    "1.00 (0.98 to 1.02), inconclusive");
    assert_contains(report_on("csv", slow, (invented){.device = "Fast", .speed = 3000}),
                    ",3,2.94059");
}

static void other_work_gets_no_ratio_and_the_report_says_why(void **state)
{
    (void)state;
    const char *text =
        report_on("txt", slow, (invented){.device = "Fast", .precision = "f16", .speed = 3000});
    assert_contains(text, "differ in precision");
    assert_null(strstr(text, "faster"));
    text = report_on("txt", slow, (invented){.device = "Fast", .speed = 3000, .version = 1});
    assert_contains(text, "differ in workload");
    assert_null(strstr(text, "faster"));
    assert_null(
        strstr(report_on("txt", slow, (invented){.device = "Fast", .speed = 3000, .layers = 2}),
               "faster"));
}

static void the_page_has_every_chart_and_needs_nothing_else(void **state)
{
    (void)state;
    static const char *const titles[] = {
        "Throughput by block", "Parameters against",  "parameters sit", "time goes", "roofline",
        "against depth",       "prefers-color-scheme"};
    const char *html = report_on(
        "html", slow,
        (invented){.device = "Slow", .spec = "standard:layers=2", .speed = 2000, .layers = 2});
    for (size_t i = 0; i < COUNT_OF(titles); i++)
        assert_contains(html, titles[i]);
    assert_true(!strstr(html, "src=") && !strstr(html, "href=") && !strstr(html, "nan"));
}

static void names_stay_text(void **state)
{
    (void)state;
    const invented odd = {.device = "<b>\\\"x\\u001b[2J", .spec = "=1+1|[a](b)*c*", .speed = 1};
    const char *html = report_on("html", slow, odd);
    assert_null(strstr(html, "<b>"));
    assert_contains(html, "&#60;b&#62;&#34;x");
    const char *markdown = report_on("md", slow, odd);
    assert_contains(markdown, "=1+1\\|\\[a\\](b)\\*c\\*");
    assert_null(strstr(markdown, "<b>"));
    assert_contains(report_on("csv", slow, odd), "\n'=1+1|");
    assert_null(strchr(report_on("txt", slow, odd), '\033'));
}

static void a_file_saved_on_windows_reads_the_same(void **state)
{
    (void)state;
    const path clean = result_text(slow);
    path saved = {"\xef\xbb\xbf"};
    for (const char *c = clean.text; *c; c++)
        saved = path_format(*c == '\n' ? "%s\r%c" : "%s%c", saved.text, *c);
    const path wanted =
        path_format("%s", tfvk("report '%s'", write_result("1.json", slow).text).out);
    assert_string_equal(
        tfvk("report '%s'", write_scratch("2.json", saved.text, strlen(saved.text)).text).out,
        wanted.text);
}

static void a_damaged_file_is_named_and_no_report_is_written(void **state)
{
    (void)state;
    static const char *const faults[][3] = {
        {"}]}]}", "", "bad.json: not valid JSON"},
        {"\"format_version\": 1", "\"format_version\": 2", "bad.json: format_version 2 is newer"},
        {"\"bench\"", "\"run\"", "results of `tfvk run`"},
        {"\"mode\"", "\"mood\"",
         "bad.json: result 1 is damaged: mode must be text, and is nothing"},
        {"second\": 1000", "second\": -5", "tokens_per_second is not a positive"},
    };
    const path clean = result_text(slow), out = scratch_file("report.html");
    for (size_t i = 0; i < COUNT_OF(faults); i++) {
        const char *at = strstr(clean.text, faults[i][0]);
        const path text = path_format("%.*s%s%s", (int)(at - clean.text), clean.text, faults[i][1],
                                      at + strlen(faults[i][0]));
        assert_tfvk_fails(2, faults[i][2], "report '%s' '%s' --out '%s'",
                          write_result("1.json", slow).text,
                          write_scratch("bad.json", text.text, strlen(text.text)).text, out.text);
    }
    assert_null(fopen(out.text, "r"));
    assert_tfvk_fails(2, "end its name in .html", "report a.json --out b.json");
    assert_tfvk_fails(2, "FILE... is missing", "report");
}

static void the_report_opens_with_what_was_found(void **state)
{
    (void)state;
    const char *text = report_on("txt", slow, (invented){.device = "Fast", .speed = 3000});
    assert_ptr_equal(strstr(text, "What was found"), text);
    assert_contains(text,
                    "Acme Fast is the fastest of 2 devices. It runs standard at 3,000 "
                    "tokens/s, 3.00 (2.94 to 3.06) times the speed of the next, Acme Slow.\n");
    assert_contains(
        report_on("txt", slow,
                  (invented){.device = "Slow", .spec = "mine", .speed = 1010, .layers = 2}),
        "The fastest block there is mine, at 1.01 (0.99 to 1.03) times the speed of standard. That "
        "lead is inconclusive.");
    const char *html = report_on("html", slow, slow);
    assert_true(strstr(html, "<details>") < strstr(html, "roofline") &&
                strstr(html, "longest kernels") < strstr(html, "</details>"));
}

static void the_fastest_block_is_judged_by_paired_samples(void **state)
{
    (void)state;
    const path files[] = {
        write_result("1.json", (invented){.device = "Slow",
                                          .speed = 1000,
                                          .keys = "\"speedup_conclusion\": \"baseline\","}),
        write_result(
            "2.json",
            (invented){
                .device = "Slow",
                .spec = "mine",
                .speed = 1100,
                .layers = 2,
                .keys = "\"speedup\": 0.8, \"speedup_interval\": [0.5, 1.25], \"watts\": 321,"})};
    const outcome result = tfvk("report '%s' '%s'", files[0].text, files[1].text);
    assert_contains(result.out, "is standard, at 1.25 (0.80 to 2.00) times the speed of mine.");
    assert_contains(strstr(result.out, " W\n"), " 321\n");
    assert_null(strstr(report_on("txt", slow, slow), " W\n"));
}

static void devices_get_short_names_and_a_card_is_known_under_any_driver(void **state)
{
    (void)state;
    const invented radv = {.device = "Acme Radeon RX 7900 XTX (RADV NAVI31)",
                           .speed = 2000,
                           .driver = "radv Mesa 25.1 (LLVM 19)",
                           .uuid = "03"};
    invented own = {
        .device = "Acme(R) Radeon 7900", .speed = 1000, .driver = "Acme driver 25", .uuid = "03"};
    const char *text = report_on("txt", radv, own);
    assert_contains(text, "Acme Radeon RX 7900 XTX, radv Mesa 25.1 is the fastest");
    assert_contains(text, "the next, Acme Radeon RX 7900 XTX, 25.");
    assert_contains(text, "the same card");
    own.uuid = "04";
    text = report_on("txt", radv, own);
    assert_contains(text, "the next, Acme Radeon 7900.");
    assert_null(strstr(text, "the same card"));
    own = radv;
    own.label = "undervolted";
    assert_contains(report_on("txt", radv, own), "the next, undervolted.");
}

static void an_input_is_never_overwritten(void **state)
{
    (void)state;
    const path file = write_result("1.json", slow);
    assert_tfvk_fails(2, "would replace the input", "report '%s' --format md --out '%s'", file.text,
                      scratch_file("./1.json").text);
    assert_contains(tfvk("report - <'%s'", file.text).out, "Acme Slow");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(one_model_on_two_devices_gets_a_ratio),
        cmocka_unit_test(other_work_gets_no_ratio_and_the_report_says_why),
        cmocka_unit_test(the_page_has_every_chart_and_needs_nothing_else),
        cmocka_unit_test(names_stay_text),
        cmocka_unit_test(a_file_saved_on_windows_reads_the_same),
        cmocka_unit_test(a_damaged_file_is_named_and_no_report_is_written),
        cmocka_unit_test(the_report_opens_with_what_was_found),
        cmocka_unit_test(the_fastest_block_is_judged_by_paired_samples),
        cmocka_unit_test(devices_get_short_names_and_a_card_is_known_under_any_driver),
        cmocka_unit_test(an_input_is_never_overwritten),
    };
    return cmocka_run_group_tests(tests, NULL, NULL) != 0;
}
