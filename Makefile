# SPDX-License-Identifier: LGPL-2.1
VERSION := 0.1.0

O ?= build
CLANG ?= clang
PKG_CONFIG ?= pkg-config
PYTHON ?= /usr/bin/python3
CFLAGS ?= -O2 -g

PACKAGES := libtraceevent libtracefs libtracecmd libbpf libelf libdw libzstd
EXPORT_PACKAGES := sqlite3 libpq zlib
# The libraries' headers are not ours to warn about.
includes = $(patsubst -I%,-isystem %,$(shell $(PKG_CONFIG) --cflags $(1)))

WARNINGS := -Wall -Wextra -Wshadow -Wformat=2 -Wmissing-prototypes -Wstrict-prototypes -Wundef \
	-Wno-unused-parameter -Wno-missing-field-initializers $(if $(WERROR),-Werror)
SF_CPPFLAGS := -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -Iinclude -Iplugin -DSF_VERSION='"$(VERSION)"' \
	-DSF_MODULE_DIR='"../lib/trace-cmd-sample-filter"' -DSF_BUILD_DIR='"$(O)"' \
	$(call includes,$(PACKAGES) $(EXPORT_PACKAGES))
SF_CFLAGS := -std=gnu11 -fPIC -fvisibility=hidden -pthread $(WARNINGS)
SF_LDFLAGS := -pthread -Wl,--as-needed -Wl,-z,defs
LIBS := $(shell $(PKG_CONFIG) --libs $(PACKAGES)) -lpfm -lZydis -liberty -lm
EXPORT_LIBS := $(shell $(PKG_CONFIG) --libs $(EXPORT_PACKAGES))

MACHINE := $(shell $(CC) -dumpmachine)
BPF_TARGET := $(if $(shell $(CC) -dM -E - </dev/null | grep '__BYTE_ORDER__ .*BIG'),bpfeb,bpfel)
BPF_CFLAGS := -target $(BPF_TARGET) -O2 -g -std=gnu11 -Iinclude -Ibpf $(WARNINGS) \
	-Wno-missing-prototypes -DSF_ARCH_$(firstword $(subst -, ,$(MACHINE))) \
	-fdebug-prefix-map=$(CURDIR)=. -idirafter /usr/include/$(shell $(CC) -print-multiarch)

objects = $(patsubst %.c,$(O)/%.o,$(1))
ENTRIES := plugin/cmd/main.c plugin/cmd/main-export.c
SOURCES := $(filter-out plugin/launcher/% $(ENTRIES),$(sort $(wildcard plugin/*/*.c)))
FORMATTER_SOURCES := $(sort $(wildcard plugin/format/*.c))
BPF_OBJECTS := $(call objects,$(wildcard bpf/*.bpf.c))
UNIT_TESTS := $(patsubst %.c,$(O)/%,$(wildcard tests/*/test-*.c))
WORKLOADS := $(patsubst %.c,$(O)/%,$(wildcard tests/workloads/*.c))

ARCHIVE := $(O)/libsample-filter.a
MODULE_DIR := $(O)/lib/trace-cmd-sample-filter
PROGRAMS := $(O)/bin/trace-cmd $(O)/bin/trace-cmd-sample-filter
MODULES := $(MODULE_DIR)/sample-filter.so $(MODULE_DIR)/export.so
FORMATTER := $(O)/lib/traceevent/plugins/plugin_sample_filter.so

quiet = $(if $(V),,@printf '  %-5s %s\n' $(1) $@;) mkdir -p $(@D);
link = $(call quiet,LD) $(CC) $(CFLAGS) $(SF_LDFLAGS) $(LDFLAGS) -o $@ $^
link_shared = $(link) -shared -Wl,--exclude-libs,ALL

.PHONY: all check bench test-programs clean
.DELETE_ON_ERROR:
.SECONDARY:

all: $(PROGRAMS) $(MODULES) $(if $(FORMATTER_SOURCES),$(FORMATTER))

$(O)/%.bpf.o: %.bpf.c
	$(call quiet,BPF) $(CLANG) $(BPF_CFLAGS) -MMD -MP -c -o $@ $<

$(O)/%.o: %.c
	$(call quiet,CC) $(CC) $(SF_CPPFLAGS) $(CPPFLAGS) $(SF_CFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

# What SF_EMBED() pulls in.
$(O)/plugin/record/objects.o: $(BPF_OBJECTS)

$(ARCHIVE): $(call objects,$(SOURCES))
	$(call quiet,AR) rm -f $@; $(AR) rcsD $@ $^

$(O)/bin/%: $(O)/plugin/launcher/%.o
	$(link) -ldl

$(MODULE_DIR)/sample-filter.so: $(O)/plugin/cmd/main.o $(ARCHIVE)
	$(link_shared) $(LIBS) $(LDLIBS)

$(MODULE_DIR)/export.so: $(O)/plugin/cmd/main-export.o $(ARCHIVE)
	$(link_shared) $(LIBS) $(EXPORT_LIBS) $(LDLIBS)

$(FORMATTER): $(call objects,$(FORMATTER_SOURCES))
	$(link_shared) $(shell $(PKG_CONFIG) --libs libtraceevent)

$(O)/tests/%.o: SF_CPPFLAGS += -Itests

$(UNIT_TESTS): %: %.o $(ARCHIVE)
	$(link) $(LIBS) $(EXPORT_LIBS) -lcmocka $(LDLIBS)

# Their stacks and symbols are known answers, so the user's flags stay out.
$(O)/tests/workloads/%: tests/workloads/%.c
	$(call quiet,CC) $(CC) -O2 -g $(if $(filter lock,$*),,-fno-omit-frame-pointer) -pthread -o $@ $<

test-programs: all $(UNIT_TESTS) $(WORKLOADS)

check: test-programs
	SF_BUILD=$(abspath $(O)) $(PYTHON) -m pytest -c tests/pytest.ini $(or $(TESTS),tests) $(PYTEST_FLAGS)

bench: all $(WORKLOADS)
	SF_BUILD=$(abspath $(O)) $(PYTHON) $(CURDIR)/tests/bench/bench.py $(BENCH)

clean:
	rm -rf $(O)

-include $(wildcard $(O)/*/*.d $(O)/*/*/*.d)
