# make            builds into build/, and installs nothing
# make install, uninstall, deb: see packaging/install.mk
# make deps       installs the Debian packages that are missing
# make demo, demo-ebpf, test, test-quick, test-full, stress, fuzz, cross, lint, bench: each
#                 installs what it lacks first

BUILD ?= build
PYTHON = /usr/bin/python3
MAKEFLAGS += --no-print-directory
JOBS = -j$(shell nproc)

CFLAGS ?= -O2 -g
LANGUAGE = -std=gnu11 -D_GNU_SOURCE -Ilauncher -iquote . -isystem $(BUILD)/bpf
WARNINGS = -Wall -Wextra -Wconversion -Wshadow -Wformat=2 -Wstrict-prototypes -Wmissing-prototypes \
	-Wno-missing-field-initializers -Werror
MACHINE := $(shell $(CC) -dumpmachine)
# Before version 16, clang cannot fill with zeros.
STACK_FILL := $(if $(findstring clang,$(shell $(CC) --version)),pattern,zero)
HARDENING = -fPIE -fstack-protector-strong -ftrivial-auto-var-init=$(STACK_FILL) \
	-fstack-clash-protection $(if $(filter x86_64%,$(MACHINE)),-fcf-protection)
LINK_HARDENING = -Wl,-z,relro,-z,now,-z,noexecstack
MONITOR_LIBRARIES = -lseccomp -lcap -lbpf -lelf -lz
LIBRARIES = -lyaml -ljansson -lsodium -lunistring -lpcre2-8 -lsqlite3 -lm $(MONITOR_LIBRARIES)
GUARD_PARSERS = -lpg_query -lhttp_parser -lnghttp2
GUARD_LIBRARIES = $(GUARD_PARSERS) -lssl -lcrypto
# Each shared library adds to a guarded call, but OpenSSL's updates have to reach the guard by themselves.
GUARD_LINKAGE = -Wl,--gc-sections,-Bstatic $(GUARD_PARSERS) $(filter-out -lm,$(LIBRARIES)) -Wl,-Bdynamic -lssl -lcrypto -lm \
	$(if $(filter x86_64%,$(MACHINE)),-z pack-relative-relocs)

BPF_CC ?= clang
BPFTOOL ?= /usr/sbin/bpftool
# -g makes the BTF that finds the kernel's fields.
BPF_LANGUAGE = -target bpf -mcpu=v3 -std=gnu11 -O2 -g -Ilauncher -iquote . \
	-idirafter /usr/include/$(shell $(BPF_CC) -print-multiarch)
BPF_WARNINGS = -Wall -Wextra -Wshadow -Wno-unused-parameter -Wno-missing-field-initializers -Werror

ifdef SANITIZE
CHECKS = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer \
	-DSANITIZED $(if $(filter fuzzer,$(SANITIZE)),-fsanitize=fuzzer-no-link)
LINKAGE = -pie
else
CHECKS = -D_FORTIFY_SOURCE=3
# Each shared library would add to every launch. Only SQLite's extensions would need dlopen.
LINKAGE = -static-pie $(if $(filter x86_64%,$(MACHINE)),-z pack-relative-relocs) \
	-Wl,--wrap=dlopen,--defsym=__wrap_dlopen=abort
endif

COMPILE = $(CC) $(LANGUAGE) $(WARNINGS) $(HARDENING) $(CHECKS) $(CPPFLAGS) $(CFLAGS)
LINK = $(COMPILE) $(LINK_HARDENING) $(LDFLAGS)

objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(1))
MAINS = launcher/cli/reach.c launcher/cli/reach_exec.c launcher/cli/reach_monitor.c \
	launcher/cli/reach_guard.c launcher/cli/reach_bridge.c launcher/sandbox/setup/generate_filters.c
CORE = $(call objects,$(filter-out $(MAINS),$(wildcard launcher/*/*.c launcher/*/*/*.c))) \
	$(BUILD)/filters.o $(BUILD)/generation.o
SKELETONS = $(BUILD)/bpf/enforcer.skeleton.h $(BUILD)/bpf/proof.skeleton.h
HONEST_TOOLS = query_order query_table query_sql query_customer refund_order send_email
TOOLS = $(addprefix $(BUILD)/tools/,$(HONEST_TOOLS) leaky_report)
UNIT_TESTS = $(patsubst tests/unit/%.c,$(BUILD)/tests/%,$(wildcard tests/unit/test_*.c))
TEST_PROGRAMS = $(addprefix $(BUILD)/tests/,attempt restrict rogue sabotage)

.PHONY: all programs unit-tests for-tests sanitized deps demo demo-ebpf test test-quick test-full \
	lint lint-code lint-tools format fuzzers fuzz cross stress bench clean
.SECONDARY:
.DELETE_ON_ERROR:

all: programs $(TOOLS) $(addprefix $(BUILD)/data/,orders.db customers.db hr/salaries.csv)
programs: $(addprefix $(BUILD)/,reach-exec reach reach-monitor reach-guard reach-bridge)

$(BUILD)/objects/%.o: %.c Makefile
	@mkdir -p $(@D)
	@echo "  cc $<"
	@$(COMPILE) -MMD -MP -c -o $@ $<

$(BUILD)/generate-filters: $(call objects,launcher/sandbox/setup/generate_filters.c launcher/policy/plan/syscalls.c)
	@$(LINK) -pie -o $@ $^ -lseccomp
$(BUILD)/filters.c: $(BUILD)/generate-filters
	@$(EMULATOR) $< >$@
$(BUILD)/filters.o $(BUILD)/generation.o: %.o: %.c
	@$(COMPILE) -c -o $@ $<

$(BUILD)/bpf/%.o: bpf/%.bpf.c $(wildcard bpf/*.h) launcher/policy/plan/rights.h Makefile
	@mkdir -p $(@D)
	@echo "  bpf $<"
	@$(BPF_CC) $(BPF_LANGUAGE) $(BPF_WARNINGS) -c -o $@.whole $<
	@$(BPFTOOL) gen object $@ $@.whole
$(BUILD)/bpf/%.skeleton.h: $(BUILD)/bpf/%.o
	@$(BPFTOOL) gen skeleton $< name $* >$@
$(call objects,launcher/sandbox/ebpf/load.c): $(SKELETONS)
$(call objects,launcher/audit/report/page.c): $(addprefix launcher/audit/report/page.,html css js)
# A launcher uses only pinned programs, parsed manifests and a monitor of the very source that it was
# built with.
OF_EBPF = $(sort $(wildcard bpf/*)) launcher/policy/plan/rights.h launcher/policy/plan/syscalls.c launcher/sandbox/ebpf/load.c
OF_MANIFESTS = $(sort $(wildcard launcher/base/* launcher/policy/manifest/* launcher/policy/schema/* \
	launcher/policy/yaml/*))
OF_PROTOCOL = $(sort $(wildcard launcher/sandbox/*/* launcher/policy/plan/*)) launcher/base/error.h
generation = echo "const char $(1)[] = \"$$(cat $(2) | sha256sum | cut -c1-16)\";"
$(BUILD)/generation.c: $(OF_EBPF) $(OF_MANIFESTS) $(OF_PROTOCOL)
	@mkdir -p $(@D)
	@{ $(call generation,GENERATION,$(OF_EBPF)); $(call generation,MANIFEST_GENERATION,$(OF_MANIFESTS)); \
		$(call generation,PROTOCOL_BUILD,$(OF_PROTOCOL)); } >$@

$(BUILD)/libreach.a: $(CORE)
	@rm -f $@ && $(AR) rcs $@ $^
$(BUILD)/reach-exec: $(call objects,launcher/cli/reach_exec.c) $(BUILD)/libreach.a
	@$(LINK) $(LINKAGE) -o $@ $^ $(LIBRARIES)
$(BUILD)/reach-monitor: $(call objects,launcher/cli/reach_monitor.c) $(BUILD)/libreach.a
	@$(LINK) $(LINKAGE) -o $@ $^ $(MONITOR_LIBRARIES)
$(BUILD)/reach-guard: $(call objects,launcher/cli/reach_guard.c) $(BUILD)/libreach.a
	@$(LINK) -pie -o $@ $^ $(GUARD_LINKAGE)
$(BUILD)/reach-bridge: $(call objects,launcher/cli/reach_bridge.c) $(BUILD)/libreach.a
	@$(LINK) -pie -o $@ $^ -Wl,--as-needed $(LIBRARIES) -lcurl
$(BUILD)/reach: $(call objects,launcher/cli/reach.c) $(BUILD)/libreach.a
	@$(LINK) -pie -o $@ $^ $(LIBRARIES) -lcapstone -ldw

$(BUILD)/tools/%: $(call objects,tools/%.c tools/common.c)
	@mkdir -p $(@D)
	@$(LINK) -pie -o $@ $^ -lsqlite3 -ljansson -lsodium
$(BUILD)/data/%.db: tools/%.sql
	@mkdir -p $(@D) && rm -f $@ && sqlite3 $@ <$<
$(BUILD)/data/hr/salaries.csv: $(BUILD)/data/orders.db
	@mkdir -p $(@D) && sqlite3 -csv -header $< 'select * from employee_compensation' >$@

$(BUILD)/tests/test_%: $(call objects,tests/unit/test_%.c tests/unit/support.c) $(BUILD)/libreach.a
	@mkdir -p $(@D)
	@$(LINK) -pie -o $@ $^ -Wl,--as-needed $(GUARD_LIBRARIES) $(LIBRARIES) -lcmocka
$(BUILD)/tests/attempt: $(call objects,$(wildcard tests/programs/attempt*.c))
	@mkdir -p $(@D)
	@$(LINK) -static-pie -o $@ $^
$(BUILD)/tests/rogue: $(call objects,tests/programs/rogue.c) $(BUILD)/libreach.a
	@mkdir -p $(@D)
	@$(LINK) -pie -o $@ $^ $(LIBRARIES)
$(BUILD)/tests/restrict $(BUILD)/tests/sabotage: $(BUILD)/tests/%: $(call objects,tests/programs/%.c)
	@mkdir -p $(@D)
	@$(LINK) -static-pie -o $@ $^ -lseccomp

$(BUILD)/fuzz_lookup $(BUILD)/fuzz_send: $(call objects,tests/fuzz/tool.c)
$(BUILD)/fuzz_send: LIBRARIES += -Wl,--wrap=refuse_syscall
$(addprefix $(BUILD)/fuzz_,http postgres redis): LIBRARIES += -Wl,--wrap=connection_wait,--wrap=message_send,--wrap=message_receive
$(BUILD)/fuzz_http: LIBRARIES += -Wl,--wrap=connection_poll
$(BUILD)/fuzz_postgres: LIBRARIES += -Wl,--wrap=PKCS5_PBKDF2_HMAC
$(BUILD)/fuzz_%: $(call objects,tests/fuzz/fuzz_%.c tests/fuzz/support.c) $(BUILD)/libreach.a
	@$(LINK) -fsanitize=fuzzer -pie -o $@ $(filter %.o,$^) $(filter %.a,$^) $(GUARD_LIBRARIES) $(LIBRARIES) -lcapstone -ldw

unit-tests: $(UNIT_TESTS)
$(BUILD)/fuzz/subjects/%: tests/programs/subject.c
	@mkdir -p $(@D)
	@$*-linux-gnu-gcc -O1 -g -fkeep-static-functions -ffile-prefix-map=$(CURDIR)=. \
		-Wl,-z,noseparate-code,-z,max-page-size=4096 -o $@ $<
fuzzers: $(addprefix $(BUILD)/fuzz/subjects/,x86_64 aarch64)
	@$(MAKE) BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -gline-tables-only' SANITIZE=fuzzer \
		$(patsubst tests/fuzz/%.c,$(BUILD)/fuzz/%,$(wildcard tests/fuzz/fuzz_*.c))
$(BUILD)/clients/drive.js: $(wildcard tests/clients/*)
	@mkdir -p $(@D) && cp tests/clients/*.json $(@D)
	@cd $(@D) && npm ci --ignore-scripts --no-audit --no-fund --loglevel error
	@cp tests/clients/drive.js $@

for-tests: all unit-tests $(TEST_PROGRAMS) $(BUILD)/clients/drive.js
sanitized:
	@$(MAKE) BUILD=$(BUILD)/sanitized SANITIZE=1 programs unit-tests

deps:
	@scripts/deps build demo test guest lint bench fuzz cross

demo:
	@scripts/deps build
	@$(MAKE) $(JOBS) all
	@scripts/demo

demo-ebpf:
	@scripts/deps build demo
	@$(MAKE) $(JOBS) all
	@scripts/with-ebpf scripts/demo ebpf

test-quick:
	@scripts/deps build test
	@$(MAKE) $(JOBS) for-tests
	@scripts/test native

test:
	@scripts/deps build test guest fuzz
	@$(MAKE) $(JOBS) for-tests fuzzers
	@scripts/fuzz seeded
	@scripts/test usual

test-full:
	@scripts/deps build test guest fuzz
	@$(MAKE) $(JOBS) for-tests sanitized fuzzers
	@scripts/fuzz seeded
	@scripts/test full

lint:
	@scripts/deps build test lint
	@$(MAKE) $(JOBS) all $(BUILD)/clients/drive.js
	@$(MAKE) lint-code lint-tools

lint-code:
	@scripts/lint '$(LANGUAGE)' '$(BPF_LANGUAGE)'

lint-tools:
	@REACH_STATE_DIR=$(abspath $(BUILD))/lint-state $(BUILD)/reach scan \
		--manifest manifests/reach_manifest.yaml $(addprefix --tool=,$(HONEST_TOOLS))

format: $(BUILD)/clients/drive.js $(BUILD)/reach
	@scripts/lint --fix
	@$(BUILD)/reach schema | jq . >manifests/reach_manifest.schema.json

fuzz:
	@scripts/deps build fuzz
	@$(MAKE) $(JOBS) fuzzers
	@scripts/fuzz 600

stress:
	@scripts/deps build test guest
	@$(MAKE) $(JOBS) for-tests
	@scripts/test stress

cross:
	@scripts/deps build cross
	@scripts/cross

bench:
	@scripts/deps build bench
	@$(MAKE) $(JOBS) all $(BUILD)/tests/attempt $(BUILD)/clients/drive.js
	@$(PYTHON) scripts/bench.py landlock
	@$(PYTHON) -B scripts/bench_gates.py
	@$(PYTHON) -B scripts/bench_output.py
	@$(PYTHON) -B scripts/bench_scan.py
	@$(PYTHON) -B scripts/bench_servers.py
	@$(PYTHON) -B scripts/bench_served.py
	@$(PYTHON) -B scripts/bench_selection.py
	@PYTHONPATH=tests/e2e $(PYTHON) -B scripts/bench_audit.py
	@PYTHONPATH=tests/e2e $(PYTHON) -B scripts/bench_guard.py
	@PYTHONPATH=tests/e2e $(PYTHON) -B scripts/bench_http.py
	@PYTHONPATH=tests/e2e $(PYTHON) -B scripts/honest_sql.py
	@scripts/with-ebpf $(PYTHON) scripts/bench.py ebpf

clean:
	rm -rf $(BUILD)

include packaging/install.mk
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
