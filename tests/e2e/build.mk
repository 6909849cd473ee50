.PHONY: test-lacp
test-lacp: all ## Answer LACP to Linux's bonding driver
	$(Q)$(PYTEST) -m slow tests/e2e/test_ethernet.py
