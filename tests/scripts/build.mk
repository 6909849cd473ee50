.PHONY: test-scripts
test-scripts: all ## Boot Linux in QEMU with each provisioning script, each stamped image and dracut
	$(Q)$(PYTEST) -n $(JOBS) -m slow $(patsubst %,tests/e2e/test_%.py,systems shell linux_ip script_limits)
