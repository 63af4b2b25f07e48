// A resumed run needs the tokens that it began with, so it reads its files as its release did.
#pragma once

typedef enum reading_rules { AS_TODAY, AS_IN_0_2, AS_IN_0_1 } reading_rules;

#define TODAYS_RULES "3" // As a run's recipe names them. Those of 0.1 and 0.2 name none.
