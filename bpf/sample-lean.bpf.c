// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/*
 * The same program for the commonest filters. libbpf searches the kernel's BTF once for each type
 * that a program names, even in dead code, and that is much of a short recording's time.
 */
#define LEAN 1
#include "sample.bpf.c" /* NOLINT(bugprone-suspicious-include) */
