/* All that a bug report needs, in a form that is safe to publish. */
#include <ipxe/cpu.h>
#include <ipxe/device.h>
#include <ipxe/dma.h>
#include <ipxe/feature.h>
#include <ipxe/pci.h>
#include <ipxe/platform.h>
#include <ipxe/version.h>
#include "../shell.h"

static void print_firmware(void)
{
	void *start;
	size_t count = 0;

	console_printf("ibboot " IBBOOT_VERSION " (%s) on %s, " CPU_NAME "\n", ibboot_commit,
		       platform.name);
	console_printf("ibboot_main is at %#lx\n", (uintptr_t)ibboot_main); /* for a debugger */
	console_printf("Memory: %s free in one piece, %s of heap, %s for DMA\n",
		       size_text(platform_pages_largest_run(&start)).text,
		       size_text(mem_bytes_in_use()).text, size_text(dma_bytes_in_use()).text);
	console_printf("Built without:");
	table_for_each(absent_features, feature)
		console_printf("%s %s", count++ ? ";" : "", feature->name);
	console_printf("%s\n", count ? "" : " nothing");
}

static void print_cards(void)
{
	list_for_each(struct device, card, &devices, link) {
		const struct pci_device *pci = pci_of(card);

		if (card->has_stand_in && !card->failure.rc)
			continue;
		console_printf("%s", card->name);
		if (pci)
			console_printf(" [%04x:%04x] revision %#x", pci->vendor, pci->device,
				       pci->revision);
		console_printf(": %s\n", card->started	    ? "running"
					 : card->failure.rc ? card->failure.text
							    : "stopped");
	}
}

/* Of a URL, only the scheme and the host: a token may be in any other part. */
static void print_url(struct span value, struct span scheme)
{
	struct span host = value, credentials;

	for (const char *end = "/?#"; *end; end++)
		host = span_take_field(&host, *end);
	span_take(&value, host.len, NULL);
	while (span_take_until(&host, '@', &credentials))
		;
	if (span_contains(value, "@")) /* a password may hold a slash, so this may be no host */
		host.len = 0;
	console_printf("%.*s://%.*s%s(hidden)\n", (int)scheme.len, scheme.data, (int)host.len,
		       host.data, host.len ? "/" : "");
}

/* The line is [scope/]name:type = value. A script's own variables may hold anything. */
static void print_setting(const char *line)
{
	const char *equals = strstr(line, " = ");
	struct span name = span_of(line, equals - line), value = span_of_string(equals + 3), scheme,
		    scope;
	bool is_public = false;

	span_take_until(&name, '/', &scope);
	name = span_take_field(&name, ':');
	table_for_each(settings, setting)
		is_public |= span_equals(name, setting->name) && !setting->secret;
	console_printf("%.*s = ", (int)(equals - line), line);
	if (is_public && !span_contains(value, "://") && !span_contains(value, "@"))
		console_printf("%s\n", equals + 3);
	else if (is_public && span_take_until(&value, ':', &scheme) &&
		 span_take_prefix(&value, "//"))
		print_url(value, scheme);
	else
		console_printf("(hidden)\n");
}

static int report(const struct call *call)
{
	(void)call;
	cards_resume();
	print_firmware();
	console_printf("\n");
	print_cards();
	table_for_each(report_sections, section) {
		console_printf("\n");
		section->print();
	}
	console_printf("\n");
	settings_describe_all(print_setting);
	return 0;
}
COMMAND(report, "report", "", "", 0, 0, "Print all that a bug report needs.");
