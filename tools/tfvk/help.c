#include "help.h"

#include "base/numbers.h"

#define SUMMARY "runs, trains and profiles transformer blocks on any GPU, through Vulkan"

enum { HELP_COLUMN = 26 };

void print_help(const command *const *commands, FILE *stream)
{
    fputs("tfvk " SUMMARY
          ".\n\nUsage: tfvk COMMAND [FLAGS]\n       tfvk run --block simplified\n\nCommands:\n",
          stream);
    for (; *commands; commands++)
        fprintf(stream, "  %-9s %s\n", (*commands)->name, (*commands)->summary);
    fputs("\n`tfvk COMMAND --help` lists a command's flags, and `tfvk --version` the version.\n",
          stream);
}

void print_command_help(const command *c)
{
    printf("%s.\n\nUsage: tfvk %s [FLAGS]%s%s\n       %s\n", c->summary, c->name,
           c->operands ? " " : "", c->operands ? c->operands : "", c->example);
    for (const flag_group *group = NULL; (group = next_group(c, group));) {
        printf("\n%s:\n", group->title);
        for (const flag *f = flags_of(group); f->name; f++) {
            const int width = printf("  --%s %s", f->name, f->value ? f->value : "");
            printf("%*s%s\n", MAX(HELP_COLUMN - width, 2), "", f->help);
        }
    }
}

static void print_roff(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    for (; *text; text++)
        printf(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : "%c", *text);
    fputs(after, stdout);
}

void print_manual(const command *const *commands)
{
    puts(".TH TFVK 1 \"\" \"tfvk " TFVK_VERSION "\"\n.ad l\n.SH NAME\ntfvk \\- " SUMMARY
         "\n.SH SYNOPSIS\n.B tfvk\n.I COMMAND\n[\\fIFLAGS\\fR]\n.SH COMMANDS");
    for (; *commands; commands++) {
        const command *c = *commands;
        printf(".SS tfvk %s %s\n", c->name, c->operands ? c->operands : "");
        print_roff("", c->summary, ".\n");
        print_roff(".IP\n", c->example, "\n");
        for (const flag_group *group = NULL; (group = next_group(c, group));) {
            for (const flag *f = flags_of(group); f->name; f++) {
                print_roff(".TP\n\\fB\\-\\-", f->name, "\\fR ");
                print_roff("", f->value ? f->value : "", "\n");
                print_roff("", f->help, "\n");
            }
        }
    }
    puts(
        ".SH ENVIRONMENT\n.TP\n.B TFVK_PLUGIN_PATH\nMore folders of plugins, separated by colons.\n"
        ".TP\n.B TFVK_CACHE_DIR\nWhere tunings and compiled pipelines are kept.\n"
        ".SH EXIT STATUS\n0 when done, 2 for bad usage or input, and 1 for anything else, a failed "
        "check included.");
}

static void print_choices(const flag *f)
{
    printf("        --%s) words='", f->name);
    for (const char *c = f->value; *c; c++)
        putchar(*c == '|' ? ' ' : *c);
    puts("' ;;");
}

// A value in capitals is the user's to choose, and the shell offers files for it.
static void print_command_completion(const command *c)
{
    printf("    %s)\n        case $previous in\n", c->name);
    for (const flag_group *group = NULL; (group = next_group(c, group));)
        for (const flag *f = flags_of(group); f->name; f++)
            if (f->value && strchr(f->value, '|') && *f->value >= 'a')
                print_choices(f);
    fputs("        *) [[ $current == -* ]] && words='", stdout);
    for (const flag_group *group = NULL; (group = next_group(c, group));)
        for (const flag *f = flags_of(group); f->name; f++)
            printf(" --%s", f->name);
    puts("' ;;\n        esac ;;");
}

void print_completion(const command *const *commands)
{
    puts("_tfvk() {\n    local current=$2 previous=$3 words=\n    case ${COMP_WORDS[1]} in");
    for (const command *const *c = commands; *c; c++)
        print_command_completion(*c);
    fputs("    esac\n    ((COMP_CWORD == 1)) && words='", stdout);
    for (const command *const *c = commands; *c; c++)
        printf(" %s", (*c)->name);
    puts("'\n    [[ $previous == --block ]] && words=$(\"$1\" blocks 2>/dev/null | sed -n "
         "'s/^\\([A-Za-z0-9_-]*\\): .*/\\1/p')\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\ncomplete -o "
         "default -F _tfvk tfvk");
}
