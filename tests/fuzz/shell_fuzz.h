/* Around one input to the shell, which may loop or wait for ever. */
#pragma once

#include "platform/host/host.h"
#include "shell/shell.h"

/* After `ms` on the fake clock, every script and prompt is made to leave. */
void shell_fuzz_begin(unsigned int ms);
/* The same after this many lines or turns of a wait, or after some KiB of output or heap. */
void shell_fuzz_limit_passes(unsigned int passes);
/* Drops what the input stored or loaded. */
int shell_fuzz_end(void);
