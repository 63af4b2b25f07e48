// The files that this process would remove by itself, if a signal did not end it first.
#pragma once

// Gives a ticket for unfinished_forget. With too many at once, the file is not listed.
int unfinished_list(const char *file);
void unfinished_forget(int ticket); // Does nothing with 0.

void unfinished_remove_all(void); // Safe in a signal handler.
