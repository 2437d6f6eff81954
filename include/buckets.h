/* SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0 */
/*
 * The buckets of a histogram of durations: 16 for each power of two, up to 39 hours. Their numbers
 * are in users' files.
 */
#ifndef SF_BUCKETS_H
#define SF_BUCKETS_H

#include <linux/types.h>

#define SF_BUCKET_BITS	4
#define SF_BUCKET_STEPS (1U << SF_BUCKET_BITS)
#define SF_BUCKETS	704U

/* BPF has no instruction that counts leading zeros. */
static inline __attribute__((always_inline)) __u32 sf_bucket_of(__u64 duration)
{
	__u32 shift = 0, bucket;

	for (__u32 step = 32; step; step /= 2)
		if (duration >> (shift + step) >= SF_BUCKET_STEPS)
			shift += step;
	bucket = shift * SF_BUCKET_STEPS + (__u32)(duration >> shift);
	return bucket < SF_BUCKETS ? bucket : SF_BUCKETS - 1;
}

/* The shortest duration in @bucket, which may be SF_BUCKETS itself. */
static inline __u64 sf_bucket_start(__u32 bucket)
{
	if (bucket < SF_BUCKET_STEPS)
		return bucket;
	return (__u64)(SF_BUCKET_STEPS + bucket % SF_BUCKET_STEPS)
	       << (bucket / SF_BUCKET_STEPS - 1);
}

#endif
