/* In place of starting a kernel, reports what the kernel would have got. */
#include <stdlib.h>
#include <ipxe/bzimage.h>
#include <ipxe/console.h>
#include <ipxe/format.h>
#include <ipxe/image.h>
#include <ipxe/sha256.h>
#include "../host.h"

static void print_digest(const char *name, struct span bytes)
{
	uint8_t digest[SHA256_BYTES];
	struct sha256 hash;

	sha256_start(&hash);
	sha256_add(&hash, bytes);
	sha256_finish(&hash, digest);
	console_printf("host: %s sha256 %s\n", name, hex_text(digest, sizeof(digest), 0).text);
}

static int report_linux(struct image *image)
{
	struct span file = span_of(image->data, image->len), initrd;
	struct bzimage header;
	int rc = bzimage_parse(file, &header);

	if (!rc)
		rc = bzimage_check_cmdline(&header, image->arguments);
	if (!rc)
		rc = initrd_join(image, UINT64_MAX, &initrd);
	if (!rc)
		rc = host_hand_over("kernel");
	if (rc)
		return rc;
	print_digest("kernel", file);
	print_digest("initrd", initrd);
	console_printf("host: cmdline %s\nhost: booted\n",
		       image->arguments ? image->arguments : "");
	exit(EXIT_SUCCESS);
}

static const struct image_format linux_format = { FORMAT_OF_BZIMAGE, .name = "Linux",
						  .run = report_linux };
TABLE_ENTRY(image_formats, linux_format);
