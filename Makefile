# A thin front to Meson. Each target first installs the packages that it lacks.

BUILD ?= build
# For example: make test MESON_FLAGS=-Dwerror=true PYTEST_FLAGS='-k dump'
MESON_FLAGS ?=
PYTEST_FLAGS ?=
BENCH_FLAGS ?=
FUZZ_FLAGS ?=
# Debian's packages install their modules for this one, not for whichever is first on PATH.
PYTHON ?= /usr/bin/python3

PREFIX ?= /usr/local
DESTDIR ?=
# zsh and sh pass the ~ of PREFIX=~/.local on as it is.
INSTALL_PREFIX = $(patsubst ~/%,$(HOME)/%,$(PREFIX))

TRACES ?= ../shared/traces
CORPUS ?= $(BUILD)/corpus
CROSS ?= $(BUILD)/aarch64
ASAN ?= $(BUILD)/asan
TSAN ?= $(BUILD)/tsan
ARCHIVES := $(wildcard $(TRACES)/*.tar.zst)
UNPACKED := $(ARCHIVES:$(TRACES)/%.tar.zst=$(CORPUS)/.%.unpacked)

export AUXTRACE_BUILD := $(abspath $(BUILD))
export AUXTRACE_CORPUS := $(if $(ARCHIVES),$(abspath $(CORPUS)))
export PYTHONPYCACHEPREFIX := $(AUXTRACE_BUILD)/pycache

C_FILES = $(sort $(shell find include src tests bench examples -name '*.[ch]' -o -name '*.cc'))
SHELL_FILES = .ci/run $(wildcard scripts/*.sh)

# An option stays as it was last set, so going from one target to another rebuilds nothing.
configure = $(if $(strip $1 $(MESON_FLAGS)),meson configure $(BUILD) $1 $(MESON_FLAGS) >/dev/null)

.PHONY: all install uninstall deb abi renew-abi demo test test-asan test-tsan fuzz \
    check-coresight bench budgets renew-budgets cross lint format clean
.NOTPARALLEL:

# Only recording without hardware needs qemu, so a user who cannot install it still gets a build.
all: packages-build $(BUILD)/build.ninja
	@scripts/install-packages.sh record || true
	@$(call configure)
	ninja -C $(BUILD) product

install: all
	scripts/install.sh $(BUILD) "$(INSTALL_PREFIX)" "$(DESTDIR)"

uninstall:
	scripts/install.sh --remove "$(INSTALL_PREFIX)" "$(DESTDIR)"

deb: all
	@scripts/deb.sh $(BUILD)

abi renew-abi: packages-build+abi all
	$(PYTHON) scripts/abi.py $(if $(filter renew-%,$@),renew,check) $(BUILD)/libauxtrace.so \
	    include tests/abi

demo: packages-build+record all
	@scripts/demo.sh

test: packages-build+test $(BUILD)/build.ninja $(UNPACKED)
	@$(call configure,-Dtests=true)
	ninja -C $(BUILD)
	$(PYTHON) -m pytest --numprocesses=auto --maxprocesses=8 $(PYTEST_FLAGS)

test-asan: packages-build+test+sanitize $(ASAN)/build.ninja
	$(MAKE) test BUILD=$(ASAN) CORPUS=$(CORPUS) \
	    PYTEST_FLAGS="-m 'not slow and not threaded' $(PYTEST_FLAGS)"

test-tsan: packages-build+test+sanitize $(TSAN)/build.ninja
	$(MAKE) test BUILD=$(TSAN) CORPUS=$(CORPUS) \
	    PYTEST_FLAGS="-m 'threaded and not slow' $(PYTEST_FLAGS)"

fuzz: packages-build+test+sanitize $(ASAN)/build.ninja
	ninja -C $(ASAN)
	$(PYTHON) tests/fuzz/run.py $(ASAN) $(FUZZ_FLAGS)

# Outside CI, since it needs a perf that was built with CoreSight: make check-coresight PERF=PATH
check-coresight: packages-build+test all
	$(if $(PERF),,$(error name a perf that was built with CoreSight, as PERF=PATH))
	PERF=$(abspath $(PERF)) $(PYTHON) -m pytest $(PYTEST_FLAGS) tests/check_perf_coresight.py

bench: packages-build+bench $(BUILD)/build.ninja $(UNPACKED)
	@$(call configure,-Dbench=true)
	ninja -C $(BUILD)
	$(PYTHON) bench/run.py $(BENCH_FLAGS)

# The budgets are for Debian 12's compiler and the default build type, on x86-64 with AVX2.
budgets renew-budgets: packages-build+budgets all $(UNPACKED)
	$(PYTHON) bench/budgets.py $(if $(filter renew-%,$@),--renew)

# Builds for aarch64, and checks under qemu that the result says what the native build says.
cross: packages-build+cross all $(CROSS)/build.ninja $(UNPACKED)
	meson compile -C $(CROSS)
	$(PYTHON) scripts/compare_builds.py $(CORPUS) $(BUILD)/auxtrace \
	    qemu-aarch64 -L $(CROSS)/sysroot $(CROSS)/auxtrace

lint: packages-build+test+bench+lint $(BUILD)/build.ninja
	@$(call configure,-Dtests=true -Dbench=true)
	ninja -C $(BUILD) generated
	$(PYTHON) scripts/check_layers.py src
	shellcheck $(SHELL_FILES)
	$(PYTHON) -m flake8 bench examples scripts tests
	$(PYTHON) -m mypy --strict --cache-dir=$(BUILD)/mypy bench examples scripts tests/support
	NODE_PATH=/usr/share/nodejs eslint --format unix src/export/page
	tsc --project src/export/page
	@echo clang-format
	@clang-format --dry-run --Werror $(C_FILES)
	@echo clang-tidy
	@echo $(filter %.c,$(C_FILES)) | xargs -n 1 -P "$$(nproc)" \
	    clang-tidy -p $(BUILD) --quiet --extra-arg=-fno-caret-diagnostics

format: packages-format
	@clang-format -i $(C_FILES)

clean:
	rm -rf $(BUILD)

# packages-A+B installs what the purposes A and B need.
packages-%:
	@scripts/install-packages.sh $(subst +, ,$*)

$(BUILD)/build.ninja:
	meson setup $(BUILD) -Dtests=false $(MESON_FLAGS)

$(ASAN)/build.ninja:
	meson setup $(ASAN) --native-file scripts/sanitizers.ini -Db_sanitize=address,undefined \
	    -Dfuzz=true $(MESON_FLAGS)

$(TSAN)/build.ninja:
	meson setup $(TSAN) --native-file scripts/sanitizers.ini -Db_sanitize=thread $(MESON_FLAGS)

$(CROSS)/sysroot.ini: scripts/packages.txt
	scripts/arm64-sysroot.sh $(CROSS)/sysroot
	printf "[constants]\nsysroot = '%s'\n" $(abspath $(CROSS)/sysroot) >$@

$(CROSS)/build.ninja: | $(CROSS)/sysroot.ini
	meson setup $(CROSS) --cross-file $(CROSS)/sysroot.ini --cross-file scripts/aarch64.ini \
	    -Dtests=false $(MESON_FLAGS)

$(CORPUS)/.%.unpacked: $(TRACES)/%.tar.zst | packages-corpus
	@mkdir -p $(CORPUS)
	tar --extract --zstd --no-same-owner --file $< --directory $(CORPUS)
	@touch $@
