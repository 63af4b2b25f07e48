// Drawing a chart. It is narrow, with labels above its bars, so that it can be read on a phone.
#include "base/numbers.h"
#include "report/axis.h"
#include "report/chart.h"
#include "report/escape.h"

#include <math.h>

enum { WIDTH = 400, MARGIN = 10, LINE = 18, BAR = 15, PLOT_HEIGHT = 210, PLOT_LEFT = 52 };
enum { CHARACTER_WIDTH = 7, COLOURS = 8, MOST_MARKED_POINTS = 12 };

// Okabe and Ito's colours, which stay apart for the colour-blind. It has no variables, since few
// programs but browsers know them.
static const char style[] =
    "<style>"
    ".chart{font-size:12px;font-family:system-ui,sans-serif}"
    ".s0{color:#0072b2}.s1{color:#e69f00}.s2{color:#009e73}.s3{color:#cc79a7}"
    ".s4{color:#56b4e9}.s5{color:#d55e00}.s6{color:#8c959f}.s7{color:#b5a800}"
    ".chart text{fill:#1f2328}.chart .faint{fill:#59636e}.paper{fill:#fff}"
    ".chart .title{font-size:14px;font-weight:600}"
    ".grid{stroke:#dde1e6}.error{stroke:#1f2328;fill:none}"
    ".mark{fill:currentColor}.band{fill:currentColor;opacity:.2}"
    ".line{stroke:currentColor;stroke-width:1.75;fill:none;stroke-linejoin:round}"
    ".guide{stroke:#8c959f;stroke-dasharray:5 3;fill:none}"
    "@media screen and (prefers-color-scheme:dark){.s0{color:#3b8fd4}.paper{fill:#151b23}"
    ".chart text{fill:#e6edf3}.chart .faint{fill:#a3adb8}.grid{stroke:#323a45}"
    ".error{stroke:#e6edf3}}"
    "</style>\n";

// A drawing goes down the page twice: with no stream to find its height, then to write it.
typedef struct canvas {
    const chart *chart;
    FILE *stream;
    double y;
} canvas;

#define DRAW(c, ...) ((c)->stream ? fprintf((c)->stream, __VA_ARGS__) : 0)

// Text that is too long keeps both its ends, and shows whole under the pointer.
static void draw_text(const canvas *c, double x, double y, const char *attributes, const char *text)
{
    if (!c->stream)
        return;
    const int most = (WIDTH - 2 * MARGIN) / CHARACTER_WIDTH + 4;
    const int width = text_width(text);
    DRAW(c, "<text x=\"%.1f\" y=\"%.1f\" %s>", x, y, attributes);
    int seen = 0;
    for (const char *byte = text; *byte; byte++) {
        const bool starts = (*byte & 0xc0) != 0x80;
        seen += starts;
        if (width <= most || seen < most / 2 || seen > width - most / 2)
            write_html_text(c->stream, (const char[]){*byte, 0});
        else if (starts && seen == most / 2)
            DRAW(c, "&#8230;");
    }
    if (width > most) {
        DRAW(c, "<title>");
        write_html_text(c->stream, text);
        DRAW(c, "</title>");
    }
    DRAW(c, "</text>\n");
}

// Shape and colour together tell 24 series apart.
static void draw_symbol(const canvas *c, size_t series, double x, double y)
{
    static const char *const shapes[] = {"m-4 0a4 4 0 1 0 8 0a4 4 0 1 0-8 0", "m-3.5-3.5h7v7h-7z",
                                         "m0-4.5l4.5 8h-9z"};
    const size_t shape = c->chart->kind < POINTS ? 1 : series % COUNT_OF(shapes);
    DRAW(c, "<path class=\"mark s%zu\" d=\"M%.1f %.1f%s\"/>\n", series % COLOURS, x, y,
         shapes[shape]);
}

static bool has_marks(const chart *c, size_t series)
{
    LIST_EACH (m, c->marks)
        if (m->series == series)
            return true;
    return false;
}

static void draw_legend(canvas *c)
{
    double x = WIDTH;
    for (size_t i = 0; i < c->chart->series.count; i++) {
        if (!has_marks(c->chart, i))
            continue;
        const double width = 22 + CHARACTER_WIDTH * text_width(c->chart->series.items[i]);
        if (x + width > WIDTH) {
            x = MARGIN;
            c->y += LINE;
        }
        draw_symbol(c, i, x + 4, c->y - 4);
        draw_text(c, x + 13, c->y, "", c->chart->series.items[i]);
        x += width;
    }
    c->y += 6;
}

static void draw_bottom_axis(canvas *c, const scale *s, const char *title)
{
    c->y += LINE;
    for (int i = 0; i < scale_tick_count(s); i++)
        draw_text(c, scale_place(s, scale_tick(s, i)), c->y,
                  "class=\"faint\" text-anchor=\"middle\"", brief_number(scale_tick(s, i)).text);
    draw_text(c, (s->start + s->end) / 2, c->y += LINE, "class=\"faint\" text-anchor=\"middle\"",
              title);
}

static void draw_vertical_grid(const canvas *c, const scale *s, double height)
{
    for (int i = 0; i < scale_tick_count(s); i++)
        DRAW(c, "<path class=\"grid\" d=\"M%.1f %.1fv%.1f\"/>", scale_place(s, scale_tick(s, i)),
             c->y, height);
}

static void draw_bar(const canvas *c, const scale *s, const mark *m, double from)
{
    DRAW(c, "<rect class=\"mark s%zu\" x=\"%.1f\" y=\"%.1f\" width=\"%.1f\" height=\"%d\"/>\n",
         m->series % COLOURS, scale_place(s, from), c->y + 1, scale_place(s, m->y.value) - s->start,
         BAR - 2);
    if (isfinite(m->y.low))
        DRAW(c, "<path class=\"error\" d=\"M%.1f %.1fv7m0-3.5H%.1fm0-3.5v7\"/>\n",
             scale_place(s, fmax(m->y.low, 0)), c->y + 4, scale_place(s, m->y.high));
}

static void draw_value(canvas *c, const scale *s, double after, double value)
{
    draw_text(c, scale_place(s, after) + 5, c->y + BAR - 3, "", brief_number(value).text);
    c->y += BAR;
}

static double row_total(const chart *c, size_t row)
{
    double total = 0;
    LIST_EACH (m, c->marks)
        total += m->row == row ? m->y.value : 0;
    return total;
}

static void draw_row(canvas *c, const scale *s, size_t row)
{
    const bool stacked = c->chart->kind == STACKS;
    draw_text(c, MARGIN, c->y += LINE, "", c->chart->rows.items[row]);
    c->y += 4;
    double total = 0;
    for (size_t series = 0; series < c->chart->series.count; series++) {
        LIST_EACH (m, c->chart->marks) {
            if (m->row != row || m->series != series)
                continue;
            if (!stacked)
                draw_vertical_grid(c, s, BAR);
            draw_bar(c, s, m, stacked ? total : 0);
            total += m->y.value;
            if (!stacked)
                draw_value(c, s, fmax(m->y.value, m->y.high), m->y.value);
        }
    }
    if (stacked)
        draw_value(c, s, total, total);
}

static void draw_bars(canvas *c)
{
    const chart *data = c->chart;
    scale s = scale_empty(false, true);
    LIST_EACH (m, data->marks)
        scale_include(&s,
                      data->kind == STACKS ? row_total(data, m->row) : fmax(m->y.value, m->y.high));
    scale_fit(&s, MARGIN, WIDTH - PLOT_LEFT);
    for (size_t row = 0; row < data->rows.count; row++)
        draw_row(c, &s, row);
    draw_bottom_axis(c, &s, data->y_title);
}

static void draw_path(const canvas *c, const char *classes, const mark *marks, size_t count,
                      size_t series, const scale *x, const scale *y)
{
    char move = 'M';
    DRAW(c, "<path class=\"%s\" d=\"", classes);
    ARRAY_EACH (m, marks, count) {
        if (m->series != series)
            continue;
        DRAW(c, "%c%.1f %.1f", move, scale_place(x, m->x), scale_place(y, m->y.value));
        move = 'L';
    }
    DRAW(c, "\"/>\n");
}

// Along the upper ends of the intervals, and back along the lower ones.
static void draw_band(const canvas *c, size_t series, const scale *x, const scale *y)
{
    const size_t count = c->chart->marks.count;
    char move = 'M';
    DRAW(c, "<path class=\"band s%zu\" d=\"", series % COLOURS);
    for (size_t i = 0; i < 2 * count; i++) {
        const mark *m = &c->chart->marks.items[i < count ? i : 2 * count - 1 - i];
        if (m->series != series || !isfinite(m->y.low))
            continue;
        DRAW(c, "%c%.1f %.1f", move, scale_place(x, m->x),
             fmin(scale_place(y, i < count ? m->y.high : m->y.low), y->start));
        move = 'L';
    }
    DRAW(c, "\"/>\n");
}

static void include_marks(const mark *marks, size_t count, scale *x, scale *y)
{
    ARRAY_EACH (m, marks, count) {
        scale_include(x, m->x);
        scale_include(y, m->y.value);
        scale_include(y, m->y.low > 0 ? m->y.low : NAN);
        scale_include(y, m->y.high);
    }
}

static void draw_plot(canvas *c)
{
    const chart *data = c->chart;
    scale x = scale_empty(data->logarithmic || data->logarithmic_x, data->from_zero),
          y = scale_empty(data->logarithmic, data->from_zero);
    include_marks(data->marks.items, data->marks.count, &x, &y);
    include_marks(data->guide.items, data->guide.count, &x, &y);
    draw_text(c, MARGIN, c->y += LINE, "class=\"faint\"", data->y_title);
    c->y += 12;
    scale_fit(&x, PLOT_LEFT, WIDTH - 2 * MARGIN);
    scale_fit(&y, c->y + PLOT_HEIGHT, c->y);

    draw_vertical_grid(c, &x, PLOT_HEIGHT);
    for (int i = 0; i < scale_tick_count(&y); i++) {
        const double at = scale_place(&y, scale_tick(&y, i));
        DRAW(c, "<path class=\"grid\" d=\"M%.1f %.1fH%.1f\"/>", x.start, at, x.end);
        draw_text(c, x.start - 6, at + 4, "class=\"faint\" text-anchor=\"end\"",
                  brief_number(scale_tick(&y, i)).text);
    }
    if (data->guide.count)
        draw_path(c, "guide", data->guide.items, data->guide.count, 0, &x, &y);
    for (size_t i = 0; data->has_bands && i < data->series.count; i++)
        draw_band(c, i, &x, &y);
    for (size_t i = 0; data->kind == LINES && i < data->series.count; i++)
        draw_path(c, text_format("line s%zu", i % COLOURS).text, data->marks.items,
                  data->marks.count, i, &x, &y);
    LIST_EACH (m, data->marks) {
        if (data->kind == POINTS || data->marks.count <= MOST_MARKED_POINTS * data->series.count)
            draw_symbol(c, m->series, scale_place(&x, m->x), scale_place(&y, m->y.value));
        if (isfinite(m->y.low) && !data->has_bands)
            DRAW(c, "<path class=\"error\" d=\"M%.1f %.1fh6m-3 0V%.1fm-3 0h6\"/>\n",
                 scale_place(&x, m->x) - 3, fmin(scale_place(&y, m->y.low), y.start),
                 scale_place(&y, m->y.high));
    }
    c->y += PLOT_HEIGHT;
    draw_bottom_axis(c, &x, data->x_title);
}

static void draw_content(canvas *c)
{
    draw_text(c, MARGIN, c->y += LINE + 4, "class=\"title\"", c->chart->title);
    c->y += 2;
    draw_legend(c);
    (c->chart->kind < POINTS ? draw_bars : draw_plot)(c);
    c->y += MARGIN;
}

void chart_draw(const chart *c, FILE *stream)
{
    canvas measured = {.chart = c};
    draw_content(&measured);
    fprintf(stream,
            "<svg xmlns=\"http://www.w3.org/2000/svg\" class=\"chart\" viewBox=\"0 0 %d %.0f\" "
            "role=\"img\" aria-label=\"",
            WIDTH, measured.y);
    write_html_text(stream, c->title);
    fprintf(stream, "\">\n%s<rect class=\"paper\" width=\"100%%\" height=\"100%%\" rx=\"6\"/>\n",
            style);
    draw_content(&(canvas){.chart = c, .stream = stream});
    fputs("</svg>\n", stream);
}
