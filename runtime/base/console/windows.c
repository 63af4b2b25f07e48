#include "console.h"

#include <fcntl.h>
#include <io.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <windows.h>

static atomic_bool interrupted;
static void (*tidy_up)(void);
static UINT earlier_code_page;

static void restore_code_page(void)
{
    fflush(stdout);
    SetConsoleOutputCP(earlier_code_page);
}

// Handlers run from the last that was set, so this one hears only what ends the process.
static BOOL WINAPI end_tidily(DWORD event)
{
    (void)event;
    tidy_up();
    return FALSE;
}

void console_open(void (*tidy)(void))
{
    tidy_up = tidy;
    SetConsoleCtrlHandler(end_tidily, TRUE);
    _setmode(fileno(stdout), _O_BINARY); // So that output is the same bytes on every system.
    _setmode(fileno(stderr), _O_BINARY);
    earlier_code_page = GetConsoleOutputCP();
    if (SetConsoleOutputCP(CP_UTF8))
        atexit(restore_code_page);
    DWORD mode;
    if (GetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), &mode))
        SetConsoleMode(GetStdHandle(STD_ERROR_HANDLE), mode | ENABLE_VIRTUAL_TERMINAL_PROCESSING);
}

bool console_silence(void)
{
    return freopen("NUL", "w", stdout) != NULL;
}

static BOOL WINAPI note_interrupt(DWORD event)
{
    const bool is_first = !atomic_exchange(&interrupted, true);
    // When its window closes, a process lasts until this returns, or for five seconds.
    if (event != CTRL_C_EVENT && event != CTRL_BREAK_EVENT)
        Sleep(INFINITE);
    return is_first;
}

void catch_interrupts(void)
{
    static bool are_caught;
    if (!are_caught)
        are_caught = SetConsoleCtrlHandler(note_interrupt, TRUE);
}

// A closed pipe sends no signal here.
bool was_interrupted(void)
{
    return interrupted || ferror(stdout);
}
