// The command's terminal and signals, which differ by system. The library touches neither.
#pragma once

#include <stdbool.h>

// Has the terminal take UTF-8 and escape sequences, until the process ends. `tidy` is called
// just before Ctrl-C, a request to end or a closed terminal ends it.
void console_open(void (*tidy)(void));
bool console_silence(void); // Standard output goes nowhere from now on.

// From now on Ctrl-C, a request to end, a closed terminal and a closed pipe only set a flag. A
// second Ctrl-C ends the process. A file that passes its size limit fails as on a full disk.
void catch_interrupts(void);
bool was_interrupted(void);
