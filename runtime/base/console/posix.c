#include "console.h"

#include <signal.h>
#include <stdio.h>

static volatile sig_atomic_t interrupted;
static void (*tidy_up)(void);

static void end_tidily(int number)
{
    tidy_up();
    signal(number, SIG_DFL);
    raise(number);
}

void console_open(void (*tidy)(void))
{
    static const int endings[] = {SIGINT, SIGTERM, SIGHUP};
    tidy_up = tidy;
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++)
        if (signal(endings[i], SIG_IGN) != SIG_IGN)
            sigaction(endings[i], &(struct sigaction){.sa_handler = end_tidily}, NULL);
}

bool console_silence(void)
{
    return freopen("/dev/null", "w", stdout) != NULL;
}

static void note_interrupt(int number)
{
    interrupted = true;
    if (number == SIGINT || number == SIGTERM)
        sigaction(number, &(struct sigaction){.sa_handler = end_tidily}, NULL);
}

void catch_interrupts(void)
{
    const struct sigaction noted = {.sa_handler = note_interrupt, .sa_flags = SA_RESTART};
    sigaction(SIGINT, &noted, NULL);
    sigaction(SIGTERM, &noted, NULL);
    sigaction(SIGPIPE, &noted, NULL);
    if (signal(SIGHUP, SIG_IGN) != SIG_IGN) // Under nohup, the run goes on.
        sigaction(SIGHUP, &noted, NULL);
    signal(SIGXFSZ, SIG_IGN);
}

bool was_interrupted(void)
{
    return interrupted;
}
