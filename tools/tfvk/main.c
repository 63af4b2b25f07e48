#include "base/numbers.h"
#include "commands.h"
#include "output.h"

#include <errno.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_BAD_INPUT };

static const command *const commands[] = {&run_command,    &bench_command,  &report_command,
                                          &params_command, &blocks_command, &devices_command,
                                          &tune_command,   &kernels_command};

static void print_help(FILE *stream)
{
    fputs("tfvk runs and trains transformer blocks on any GPU, through Vulkan.\n\n"
          "Usage: tfvk COMMAND [FLAGS]\n"
          "       tfvk run --block simplified\n\nCommands:\n",
          stream);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        fprintf(stream, "  %-9s %s\n", commands[i]->name, commands[i]->summary);
    fputs("\n`tfvk COMMAND --help` lists a command's flags, and `tfvk --version` the version.\n",
          stream);
}

static tfvk_status find_command(const char *name, const command **out, tfvk_error *err)
{
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        if (strcmp((*out = commands[i])->name, name) == 0)
            return TFVK_OK;
    error_set(err, TFVK_ERR_INPUT, "unknown command '%s'; the commands are", name);
    for (size_t i = 0; i < COUNT_OF(commands); i++)
        error_append(err, "%s %s", i ? "," : "", commands[i]->name);
    return TFVK_ERR_INPUT;
}

static tfvk_status dispatch(int argc, char **argv, tfvk_error *err)
{
    const bool wants_help =
        !strcmp(argv[0], "--help") || !strcmp(argv[0], "-h") || !strcmp(argv[0], "help");
    if (!strcmp(argv[0], "--version")) {
        puts("tfvk " TFVK_VERSION);
        return TFVK_OK;
    }
    if (wants_help && argc == 1) {
        print_help(stdout);
        return TFVK_OK;
    }

    const command *c;
    TRY(find_command(argv[wants_help], &c, err));
    arguments args = {0};
    tfvk_status status = wants_help ? TFVK_OK : arguments_parse(c, argc, argv, &args, err);
    if (status == TFVK_OK && (wants_help || argument_text(&args, "help")))
        print_command_help(c);
    else if (status == TFVK_OK)
        status = c->run(&args, err);
    arena_free(&args.memory);
    return status;
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(stderr);
        return EXIT_BAD_INPUT;
    }
    tfvk_error err = {0};
    tfvk_status status = dispatch(argc - 1, argv + 1, &err);
    if (status == TFVK_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = FAIL(&err, TFVK_ERR_SYSTEM, "cannot write the output: %s", strerror(errno));
    if (status == TFVK_OK)
        return EXIT_DONE;
    complain("error", "%s", err.message);
    return status == TFVK_ERR_INPUT ? EXIT_BAD_INPUT : EXIT_FAILED;
}
