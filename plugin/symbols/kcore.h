/* SPDX-License-Identifier: LGPL-2.1 */
/* The running kernel's code. No file has it, because the kernel patches itself as it boots. */
#ifndef SF_SYMBOLS_KCORE_H
#define SF_SYMBOLS_KCORE_H

#include "base/util.h"

struct sf_kcore;

/* Never fails: without /proc/kcore, or the right to read it, there is no code. */
struct sf_kcore *sf_kcore_open(void);
void sf_kcore_free(struct sf_kcore *kcore);

/* As sf_machine_code(). */
const u8 *sf_kcore_read(struct sf_kcore *kcore, u64 addr, size_t *len);

#endif
