// SPDX-License-Identifier: LGPL-2.1 OR GPL-2.0
/* Decodes and filters one sample from the map, with its values on the stack as in a recording. */
#include "data-src.h"
#include "filter.h"

struct {
	__uint(type, BPF_MAP_TYPE_ARRAY);
	__uint(max_entries, 1);
	__type(key, __u32);
	__type(value, struct sf_values);
} sample SEC(".maps");

SEC("sf_raw_tp")
int verdict(void *ctx)
{
	struct sf_values values, *given = bpf_map_lookup_elem(&sample, &(__u32){ 0 });

	if (!given)
		return -1;
	given->mem = sf_mem_decode(given->data_src);
	values = *given;
	return (int)sf_filter(&values);
}

char LICENSE[] SEC("license") = "GPL";
