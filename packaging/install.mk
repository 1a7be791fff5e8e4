# make install, uninstall and deb.

PREFIX ?= /usr/local
MANUALS = $(addprefix $(BUILD)/man/,reach.1 reach-exec.1 reach_manifest.5)
DOCS = README.md CHANGELOG.md $(wildcard docs/*.* docs/*/*.md) examples/function_loop.py packaging/reach.service

# Each is SOURCE:PLACE, and the place is beneath PREFIX.
placed = $(foreach file,$(2),$(file):$(1)/$(notdir $(file)))
INSTALLED = $(call placed,bin,$(addprefix $(BUILD)/,reach reach-exec reach-monitor reach-guard reach-bridge)) \
	$(call placed,share/man/man1,$(filter %.1,$(MANUALS))) \
	$(call placed,share/man/man5,$(filter %.5,$(MANUALS))) \
	$(call placed,share/reach,manifests/reach_manifest.schema.json) \
	$(foreach file,$(DOCS),$(file):share/doc/reach/$(file)) \
	$(addprefix packaging/reach.bash:share/bash-completion/completions/,reach reach-exec) \
	packaging/reach.sysusers:lib/sysusers.d/reach.conf \
	packaging/reach.service:lib/systemd/system/reach.service
OWN_FOLDERS = share/reach $(addprefix share/doc/reach/,docs/guides docs/reference docs/design docs examples packaging) share/doc/reach

.PHONY: manuals places install uninstall deb
install uninstall: export ROOT = $(DESTDIR)$(PREFIX)
install uninstall: export PLACE = $(PREFIX)

# Not every shell expands a ~ there, and a systemd unit gives the other characters a meaning.
places:
	@case $$ROOT in '~'*) false ;; esac && case $$PLACE in [!/]* | *['"\%$$|&']*) false ;; esac || \
		{ echo 'Give PREFIX as a full path, such as $$HOME/.local, with none of " \ % $$ | &, and DESTDIR without ~' >&2; exit 2; }

manuals: $(MANUALS)
$(BUILD)/man/%: packaging/manual docs/reference/commands.md docs/reference/manifest.md $(BUILD)/reach $(BUILD)/reach-exec
	@mkdir -p $(@D)
	@EMULATOR='$(EMULATOR)' packaging/manual $* $(BUILD) >$@

install: places programs manuals
	@for pair in $(INSTALLED); do \
		case $$pair in *:bin/*) mode=755 ;; *) mode=644 ;; esac; \
		install -D -m $$mode "$${pair%:*}" "$$ROOT/$${pair#*:}" || exit; \
	done
	@sed -i "s|=/usr/local/bin/reach |=\"$$PLACE/bin/reach\" |" \
		"$$ROOT/lib/systemd/system/reach.service"
	@echo "Reach is installed in $$ROOT"

# State and journals are the users', and stay.
uninstall: places
	@for pair in $(INSTALLED); do rm -f "$$ROOT/$${pair#*:}" || exit; done
	@for folder in $(OWN_FOLDERS); do \
		[ ! -d "$$ROOT/$$folder" ] || rmdir --ignore-fail-on-non-empty "$$ROOT/$$folder" || exit; \
	done

deb:
	@scripts/deps build package
	@rm -rf $(BUILD)/package
	@$(MAKE) $(JOBS) install DESTDIR=$(BUILD)/package PREFIX=/usr
	@packaging/deb $(BUILD)/package $(BUILD)
