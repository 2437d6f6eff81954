# SPDX-License-Identifier: LGPL-2.1
# make fuzz [FUZZ=NAME...] [FUZZ_SECONDS=N] [FUZZ_SEED=N]. A seed of 0 picks a random one.

FUZZ ?= $(patsubst tests/fuzz/fuzz-%.c,%,$(wildcard tests/fuzz/fuzz-*.c))
FUZZ_SECONDS ?= 5
FUZZ_SEED ?= 1
FUZZ_CFLAGS := -O1 -g -fsanitize=fuzzer-no-link,address,undefined -fno-sanitize-recover=all
FUZZERS := $(FUZZ:%=$(O)/tests/fuzz/fuzz-%)
FUZZ_RUNS := $(FUZZ:%=run-fuzzer-%)

.PHONY: fuzz $(FUZZ_RUNS)

fuzz:
	$(MAKE) --no-print-directory O=$(O)/fuzz CC='$(CLANG)' CFLAGS='$(FUZZ_CFLAGS)' $(FUZZ_RUNS)

$(FUZZERS): %: %.o $(ARCHIVE)
	$(link) -fsanitize=fuzzer $(LIBS) $(EXPORT_LIBS) $(LDLIBS)

# Each runs in a directory of its own, which keeps its corpus, its log and any input that failed.
$(FUZZ_RUNS): run-fuzzer-%: $(O)/tests/fuzz/fuzz-%
	@mkdir -p $(O)/$*/corpus
	@cd $(O)/$* && $(abspath $<) -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -timeout=20 \
		-close_fd_mask=3 $(addprefix -dict=,$(abspath $(wildcard tests/fuzz/$*.dict))) \
		corpus $(abspath $(wildcard tests/fuzz/seeds/$*)) 2>log || \
		{ tail -n 80 log; echo "error: the fuzzer $* failed; see $(O)/$*"; exit 1; } >&2
	@echo "  FUZZ  $*: $$(grep DONE $(O)/$*/log | cut -d' ' -f1-4)"
