/* The PCI bus as a script sees it: a walk over its functions, and their configuration space. */
#include <ipxe/pci.h>
#include <ipxe/scopes.h>
#include "../shell.h"

#define CONFIG_SPACE_BYTES 256

/* The one with the lowest location from there on, or NULL. */
static struct pci_device *function_from(uint64_t location)
{
	struct pci_device *first = NULL;

	list_for_each(struct pci_device, pci, &pci_devices, link)
		if (pci->location >= location && (!first || pci->location < first->location))
			first = pci;
	return first;
}

/* pci/LOCATION.OFFSET.LENGTH. The last byte comes first, so that a register reads as its value. */
static bool fetch_config(struct setting_scope *scope, const struct setting *setting,
			 struct setting_value *value)
{
	static uint8_t bytes[CONFIG_SPACE_BYTES];
	uint64_t tag;

	(void)scope;
	if (!setting_parse_wide_tag(setting->name, &tag))
		return false;

	struct pci_device *pci = function_from(tag >> 16);
	uint8_t offset = tag >> 8, len = tag;

	if (!len || offset + len > CONFIG_SPACE_BYTES)
		return false;
	memset(bytes, 0xff, len); /* what the bus reads where there is no function */
	for (unsigned int i = 0; pci && pci->location == tag >> 16 && i < len; i++)
		bytes[len - 1 - i] = pci_config_read(pci, offset + i, 1);
	value->bytes = span_of(bytes, len);
	value->type = SETTING_HEXRAW;
	return true;
}
PERMANENT_SCOPE("pci", fetch_config);

static int pciscan(const struct call *call)
{
	const char *name = call->operands[0];
	struct span rest = span_of_string(name), bare = span_take_field(&rest, ':');
	char *as_number = mem_format("%.*s:uint32", (int)bare.len, bare.data), *text = NULL;
	int64_t previous = -1;
	char location[sizeof("0xffffffff")];
	struct pci_device *pci;

	if (!as_number)
		return -ENOMEM;
	if (!settings_get(as_number, &text))
		settings_parse_number(span_of_string(text), &previous);
	mem_free(text);
	mem_free(as_number);
	pci = function_from(previous + 1);
	if (!pci)
		return error_set(-ENODEV, "there are no more PCI functions.");

	/* 16 bits would cut off a segment, and the walk would start again for ever. */
	const char *type = rest.len ? "" : pci->location > UINT16_MAX ? ":uint32" : ":uint16";
	char *typed = mem_format("%s%s", name, type);

	format(location, sizeof(location), "0x%x", pci->location);

	int rc = typed ? settings_set(typed, location) : -ENOMEM;

	mem_free(typed);
	return rc;
}
COMMAND(pciscan, "pciscan", "", "SETTING", 1, 1,
	"Store the location of the PCI function after the one in the setting.", .is_test = true);
