#include "torch/listing.h"

#include <ctype.h>
#include <string.h>

// A value that has one reader is written into it, unless that would make a long line.
enum { LONGEST_INLINED = 44 };

#define TAKEN_NAMES                                                                                \
    "run|p|F|torch|nn|math|outputs|backward|min|dict|Tensor|STEPS|TABLES|False|None|True|and|as|"  \
    "assert|"                                                                                      \
    "async|await|break|class|continue|def|del|elif|else|except|finally|for|from|global|if|import|" \
    "in|is|lambda|nonlocal|not|or|pass|raise|return|try|while|with|yield"

typedef struct listed {
    uint32_t readers;
    const char *value;  // Its variable, or its whole expression.
    const char *number; // If it is one plain number.
    bool has_operator;
} listed;

typedef struct listing {
    tfvk_rec *rec;
    const char *reserved;
    listed *values; // By statement.
    size_t count;
} listing;

static bool is_in_word(char c)
{
    return isalnum((unsigned char)c) || c == '_';
}

bool has_word(const char *text, const char *word)
{
    for (const char *at = text; (at = strstr(at, word)); at++)
        if ((at == text || !is_in_word(at[-1])) && !is_in_word(at[strlen(word)]))
            return true;
    return false;
}

static const char *next_reference(const char *text)
{
    return strpbrk(text, (const char[]){AS_ARGUMENT, AS_RECEIVER, AS_OPERAND, 0});
}

static listed *referred(const listing *l, const char *reference)
{
    return &l->values[strtoul(reference + 1, NULL, 10)];
}

static bool is_free(const listing *l, const char *name)
{
    ARRAY_EACH (each, l->values, l->count)
        if (each->value && !strcmp(each->value, name))
            return false;
    return !is_choice(name, TAKEN_NAMES) && !text_matches(name, "twin_*|__*") &&
           !strstr(l->reserved, spell(l->rec, "\ndef %s(", name)) &&
           !has_word(l->reserved, spell(l->rec, "class %s", name));
}

static const char *new_variable(const listing *l, const char *given)
{
    label stem = text_format("%.40s", given && isalpha((unsigned char)*given) ? given : "h");
    for (char *c = stem.text; *c; c++)
        if (!is_in_word(*c) || (unsigned char)*c > 127)
            *c = '_';
    const char *name = spell(l->rec, "%s", stem.text), *join = strcmp(name, "h") ? "_" : "";
    for (uint32_t number = 2; *name && !is_free(l, name); number++)
        name = spell(l->rec, "%s%s%u", text_matches(stem.text, "twin|twin_*") ? "h" : stem.text,
                     join, number);
    return name;
}

// An operation needs one tensor, so only one of its operands may be a plain number.
static const char *expression_of(const listing *l, const char *text)
{
    const char *done = "";
    size_t tensors = 0;
    for (const char *at = text; (at = next_reference(at)); at++)
        tensors++;
    for (const char *at; (at = next_reference(text)); text = strchr(at, END_OF_NUMBER) + 1) {
        const listed *v = referred(l, at);
        const bool as_number = *at == AS_OPERAND && v->number && tensors > 1,
                   wrapped = *at != AS_ARGUMENT && v->has_operator;
        tensors -= as_number;
        done = spell(l->rec, wrapped ? "%s%.*s(%s)" : "%s%.*s%s", done, (int)(at - text), text,
                     as_number ? v->number : v->value);
    }
    return spell(l->rec, "%s%s", done, text);
}

static const char *plain_number(tfvk_rec *rec, const char *text)
{
    const size_t start = strlen("run.constant([");
    if (!strcmp(text, "run.arange(1)"))
        return "0";
    if (strncmp(text, "run.constant([", start) != 0 || strpbrk(text + start, ", "))
        return NULL;
    const size_t length = strcspn(text + start, "]");
    return text[start + length + 2] ? NULL : spell(rec, "%.*s", (int)length, text + start);
}

static bool is_needed(const statement *s, const listed *v)
{
    return v->readers || s->form > OPERATOR;
}

// NULL if the statement needs no line.
static const char *line_of(const listing *l, const statement *s, listed *v)
{
    const char *expression = expression_of(l, s->text);
    v->number = plain_number(l->rec, expression);
    if (s->form == EFFECT || s->form == RETURNS)
        return spell(l->rec, "%s%s", s->form == RETURNS ? "return " : "", expression);
    if (v->number ||
        (s->form <= OPERATOR && v->readers == 1 && strlen(expression) <= LONGEST_INLINED)) {
        v->value = expression;
        v->has_operator = s->form == OPERATOR;
        return NULL;
    }
    v->value = new_variable(l, s->name);
    if (s->form == OPENS_FUNCTION)
        return v == l->values ? NULL : spell(l->rec, "def backward(%s):", v->value);
    return spell(l->rec, "%s = %s", v->value, expression);
}

const char *list_statements(transcript *t, const transcribed_function *f, const char *reserved)
{
    const listing l = {.rec = &t->recorder.rec,
                       .reserved = reserved,
                       .values = graph_alloc(&t->graph, f->statements.count, sizeof(listed)),
                       .count = f->statements.count};
    for (size_t i = l.values ? l.count : 0; i-- > 0;) {
        const statement *s = &f->statements.items[i];
        for (const char *at = s->text; is_needed(s, &l.values[i]) && (at = next_reference(at));
             at++)
            referred(&l, at)->readers++;
    }
    const char *body = "";
    int indent = 0;
    for (size_t i = 0; l.values && i < l.count; i++) {
        const statement *s = &f->statements.items[i];
        const char *line = is_needed(s, &l.values[i]) ? line_of(&l, s, &l.values[i]) : NULL;
        body = line ? spell(l.rec, "%s%*s%s\n", body, indent, "", line) : body;
        indent += s->form == OPENS_FUNCTION ? 4 : s->form == RETURNS ? -4 : 0;
    }
    return body;
}
