#include "commands.h"
#include "help.h"
#include "output.h"

#include <errno.h>
#include <string.h>

enum { EXIT_DONE, EXIT_FAILED, EXIT_BAD_INPUT };

static const command *const commands[] = {
    &run_command,
    &bench_command,
    &report_command,
    &new_command,
    &check_command,
    &train_command,
    &sweep_command,
    &eval_command,
    &generate_command,
    &fill_command,
    &tokenize_command,
    &params_command,
    &blocks_command,
    &devices_command,
    &tune_command,
    &kernels_command,
    NULL,
};

static tfvk_status find_command(const char *name, const command **out, tfvk_error *err)
{
    for (const command *const *c = commands; *c; c++)
        if (strcmp((*out = *c)->name, name) == 0)
            return TFVK_OK;
    error_set(err, TFVK_ERR_INPUT, "unknown command '%s'; the commands are", name);
    for (const command *const *c = commands; *c; c++)
        error_append(err, "%s %s", c == commands ? "" : ",", (*c)->name);
    return TFVK_ERR_INPUT;
}

static bool is_help(const char *word)
{
    return !strcmp(word, "--help") || !strcmp(word, "-h") || !strcmp(word, "help");
}

static bool print_about_itself(int argc, char **argv)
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

static tfvk_status dispatch(int argc, char **argv, arguments *args, tfvk_error *err)
{
    if (print_about_itself(argc, argv))
        return TFVK_OK;
    const command *c;
    TRY(find_command(argv[is_help(argv[0])], &c, err));
    if (!is_help(argv[0]))
        TRY(arguments_parse(c, argc, argv, args, err));
    if (is_help(argv[0]) || argument_text(args, "help")) {
        print_command_help(c);
        return TFVK_OK;
    }
    if (c->uses_mpi)
        TRY(ranks_join(&args->ranks, err));
    if (rank_of(args->ranks) > 0 && !freopen("/dev/null", "w", stdout))
        return FAIL(err, TFVK_ERR_SYSTEM, "cannot silence this rank: %s", strerror(errno));
    return c->run(args, err);
}

int main(int argc, char **argv)
{
    if (argc < 2) {
        print_help(commands, stderr);
        return EXIT_BAD_INPUT;
    }
    tfvk_error err = {0};
    arguments args = {0};
    tfvk_status status = dispatch(argc - 1, argv + 1, &args, &err);
    arena_free(&args.memory);
    if (status == TFVK_OK && (fflush(stdout) != 0 || ferror(stdout)))
        status = FAIL(&err, TFVK_ERR_SYSTEM, "cannot write the output: %s", strerror(errno));
    if (status != TFVK_OK && args.ranks)
        error_prefix(&err, "rank %u", args.ranks->rank);
    if (status != TFVK_OK)
        complain("error", "%s", err.message);

    // The other ranks would wait for ever for one that left by itself.
    const int exit_status = status == TFVK_OK          ? EXIT_DONE
                            : status == TFVK_ERR_INPUT ? EXIT_BAD_INPUT
                                                       : EXIT_FAILED;
    if (args.ranks)
        args.ranks->leave(exit_status);
    return exit_status;
}
