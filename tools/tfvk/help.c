#include "help.h"

#include <string.h>

#define SUMMARY "runs, trains and profiles transformer blocks on any GPU, through Vulkan"

enum { HELP_COLUMN = 26 };

void print_help(const json_t *commands, FILE *stream)
{
    fputs("tfvk " SUMMARY
          ".\n\nUsage: tfvk COMMAND [FLAGS]\n       tfvk run --block simplified\n\nCommands:\n",
          stream);
    EACH_ITEM (c, commands)
        fprintf(stream, "  %-9s %s\n", text_at(c, "name"), text_at(c, "summary"));
    fputs("\n`tfvk COMMAND --help` lists a command's flags, and `tfvk --version` the version.\n",
          stream);
}

void print_command_help(const json_t *command)
{
    printf("%s.\n\nUsage: tfvk %s [FLAGS]%s%s\n       %s\n", text_at(command, "summary"),
           text_at(command, "name"), is_set(command, "operands") ? " " : "",
           text_at(command, "operands"), text_at(command, "example"));
    EACH_ITEM (group, json_object_get(command, "groups")) {
        printf("\n%s:\n", text_at(group, "title"));
        EACH_ITEM (flag, json_object_get(group, "options")) {
            const int gap =
                HELP_COLUMN - printf("  --%s %s", text_at(flag, "name"), text_at(flag, "value"));
            printf("%*s%s\n", gap > 2 ? gap : 2, "", text_at(flag, "help"));
        }
    }
}

static void print_roff(const char *before, const char *text, const char *after)
{
    printf("%s\\&", before);
    for (; *text; text++) // A long list of choices may break after a bar.
        printf(*text == '-' ? "\\-" : *text == '\\' ? "\\e" : *text == '|' ? "|\\:" : "%c", *text);
    fputs(after, stdout);
}

void print_manual(const json_t *commands)
{
    printf(".TH TFVK 1 \"\" \"tfvk %s\"\n.ad l\n.SH NAME\ntfvk \\- " SUMMARY
           "\n.SH SYNOPSIS\n.B tfvk\n.I COMMAND\n[\\fIFLAGS\\fR]\n.SH COMMANDS\n",
           tfvk_version());
    EACH_ITEM (c, commands) {
        printf(".SS tfvk %s %s\n", text_at(c, "name"), text_at(c, "operands"));
        print_roff("", text_at(c, "summary"), ".\n");
        print_roff(".IP\n", text_at(c, "example"), "\n");
        EACH_FLAG (flag, c) {
            print_roff(".TP\n\\fB\\-\\-", text_at(flag, "name"), "\\fR ");
            print_roff("", text_at(flag, "value"), "\n");
            print_roff("", text_at(flag, "help"), "\n");
        }
    }
    puts(
        ".SH ENVIRONMENT\n.TP\n.B TFVK_PLUGIN_PATH\nMore folders of plugins, separated by colons.\n"
        ".TP\n.B TFVK_CACHE_DIR\nWhere tunings and compiled pipelines are kept.\n"
        ".SH EXIT STATUS\n0 when done, 2 for bad usage or input, and 1 for anything else, a failed "
        "check included.");
}

// A value in capitals is the user's to choose, and the shell offers files for it.
static void print_choices(const json_t *flag)
{
    const char *value = text_at(flag, "value");
    if (!strchr(value, '|') || *value < 'a')
        return;
    printf("        --%s) words='", text_at(flag, "name"));
    for (; *value; value++)
        putchar(*value == '|' ? ' ' : *value);
    puts("' ;;");
}

static void print_command_completion(const json_t *command)
{
    printf("    %s)\n        case $previous in\n", text_at(command, "name"));
    EACH_FLAG (flag, command)
        print_choices(flag);
    fputs("        *) [[ $current == -* ]] && words='", stdout);
    EACH_FLAG (flag, command)
        printf(" --%s", text_at(flag, "name"));
    puts("' ;;\n        esac ;;");
}

void print_completion(const json_t *commands)
{
    puts("_tfvk() {\n    local current=$2 previous=$3 words=\n    case ${COMP_WORDS[1]} in");
    EACH_ITEM (c, commands)
        print_command_completion(c);
    fputs("    esac\n    ((COMP_CWORD == 1)) && words='", stdout);
    EACH_ITEM (c, commands)
        printf(" %s", text_at(c, "name"));
    puts("'\n    [[ $previous == --block ]] && words=$(\"$1\" blocks 2>/dev/null | sed -n "
         "'s/^\\([A-Za-z0-9_-]*\\): .*/\\1/p')\n"
         "    mapfile -t COMPREPLY < <(compgen -W \"$words\" -- \"$current\")\n}\ncomplete -o "
         "default -F _tfvk tfvk");
}
