// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/* The same program, able to copy a user stack and to rule out code. */
#define STACKS
#include "sample.bpf.c" /* NOLINT(bugprone-suspicious-include) */
