#include "command.h"

#include "console.h"
#include "help.h"
#include "show.h"
#include "terminal.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_BAD_INPUT };

typedef struct process {
    json_t *commands;
    extensions added;
    command_line line;
    uint32_t rank, ranks;
} process;

static const json_t *find_command(const json_t *commands, const char *name)
{
    EACH_ITEM (c, commands)
        if (strcmp(text_at(c, "name"), name) == 0)
            return c;
    return NULL;
}

static bool is_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static bool print_about_itself(const json_t *commands, int argc, char **argv)
{
    if (!strcmp(argv[0], "--version"))
        printf("tfvk %s\n", tfvk_version());
    else if (!strcmp(argv[0], "--manual"))
        print_manual(commands);
    else if (!strcmp(argv[0], "--completion"))
        print_completion(commands);
    else if (is_help(argv[0]) && argc == 1)
        print_help(commands, stdout);
    else
        return false;
    return true;
}

static tfvk_status dispatch(process *p, int argc, char **argv, tfvk_error *err)
{
    if (print_about_itself(p->commands, argc, argv))
        return TFVK_OK;
    const char *name = argv[is_help(argv[0])];
    const json_t *command = find_command(p->commands, name);
    if (!command) // The library refuses it, and lists the others.
        return run_and_show(name, &p->line, p->added, err);
    if (!is_help(argv[0]) && parse_flags(command, argc, argv, &p->line, err) != TFVK_OK)
        return err->status;
    if (is_help(argv[0]) || p->line.help) {
        print_command_help(command);
        return TFVK_OK;
    }
    if (is_set(command, "mpi") && tfvk_mpi_join(&p->rank, &p->ranks, err) != TFVK_OK)
        return err->status;
    if (p->rank > 0 && !console_silence())
        return FAIL(err, TFVK_ERR_SYSTEM, "cannot silence this rank: %s", strerror(errno));
    return run_and_show(name, &p->line, p->added, err);
}

static tfvk_status list_commands(json_t **out, tfvk_error *err)
{
    char *json;
    if (tfvk_command_list(TFVK_COMMAND_NAME_FLAGS, &json, err) != TFVK_OK)
        return err->status;
    *out = json_loads(json, 0, NULL);
    tfvk_free(json);
    add_output_flags(*out);
    return TFVK_OK;
}

int command_main(int argc, char **argv, extensions added)
{
    process p = {.added = added};
    console_open(tfvk_remove_unfinished_files);
    tfvk_error err = {0};
    tfvk_status status = list_commands(&p.commands, &err);
    if (argc < 2)
        print_help(p.commands, stderr);
    else if (status == TFVK_OK)
        status = dispatch(&p, argc - 1, argv + 1, &err);
    free(p.line.arguments);
    json_decref(p.commands);
    if ((fflush(stdout) != 0 || ferror(stdout)) && status == TFVK_OK)
        status = FAIL(&err, TFVK_ERR_SYSTEM, "cannot write the output: %s", strerror(errno));
    if (status != TFVK_OK && p.ranks > 1)
        complain("error", "rank %u: %s", p.rank, err.message);
    else if (status != TFVK_OK)
        complain("error", "%s", err.message);

    const int exit_status = status == TFVK_ERR_INPUT || argc < 2 ? EXIT_BAD_INPUT
                            : status == TFVK_OK                  ? EXIT_DONE
                                                                 : EXIT_FAILED;
    tfvk_mpi_leave(exit_status);
    return exit_status;
}
